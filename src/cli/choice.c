#include "cli/choice.h"

#include "analysis/usage/peak.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/history.h"

bool choice_device(const struct profile *profile, const char *name, const struct device **chosen, struct arena *arena,
                   struct error *error) {
    *chosen = name ? NULL : device_to_show(profile);
    const char *known = "";
    vec_each (device, &profile->devices) {
        struct device_label label = device_label(device->kind, device->index);
        const char *index = strchr(label.text, ':');
        if (!device_has_memory(device))
            continue;
        known = arena_format(arena, "%s %s", known, label.text);
        bool same_gpu = name && device->kind == DEVICE_GPU &&
                        (text_starts(name, "cuda:") || text_starts(name, "hip:")) && index &&
                        text_is(strchr(name, ':'), index);
        if (!*chosen && name &&
            (same_gpu || text_is(name, label.text) || text_is(name, device_kind_name(device->kind)) ||
             (index && text_is(name, index + 1))))
            *chosen = device;
    }
    return !name || *chosen ||
           fail(error, "there is no device `%s`; this file has%s", name, known[0] ? known : " none with memory data");
}

static bool parse_time(const struct view *view, const char *flag, const char *text, int64_t *time_ns,
                       struct error *error) {
    uint64_t entry;
    if (!text)
        return true;
    if (!view->device || !(view->device->unknown & UNKNOWN_TIME))
        return units_parse_duration(text, time_ns) ||
               fail(error, "--%s takes a time since the start, such as 1.5s or 200ms, not `%s`", flag, text);
    if (!units_parse_count(text, &entry))
        return fail(error, "this file has no times, so --%s takes the number of an entry, not `%s`", flag, text);
    *time_ns = (int64_t)entry;
    return true;
}

static bool choose_range(struct view *view, const char *name, struct arena *arena, struct error *error) {
    const struct profile *profile = view->profile;
    const struct span *best = fullest_run(profile, view->device, name);
    const char *known = "";
    for (size_t i = 0; !best && i < profile->ranges.count && i < 8; i++)
        known = arena_format(arena, "%s%s`%s`", known, i ? ", " : "; the file has ",
                             profile_text(profile, profile->ranges.items[i].name));
    if (best)
        view->window = (struct window){best->start_ns, best->end_ns + (best->end_ns == best->start_ns)};
    return best || fail(error, "the timeline has no range named `%s`%s", name, known);
}

static bool choose_window(const struct choice *choice, struct view *view, struct arena *arena, struct error *error) {
    const struct profile *profile = view->profile;
    struct window *window = &view->window;
    if ((choice->range && !choose_range(view, choice->range, arena, error)) ||
        !parse_time(view, "from", choice->from, &window->from_ns, error) ||
        !parse_time(view, "to", choice->to, &window->to_ns, error))
        return false;
    if (window->from_ns > profile->end_ns || window->to_ns < profile->history_start_ns)
        return fail(error, "the timeline runs from %s to %s, and that stretch is outside it",
                    units_duration(profile->history_start_ns).text, units_duration(profile->end_ns).text);
    window->from_ns = window->from_ns < profile->history_start_ns ? profile->history_start_ns : window->from_ns;
    return window->from_ns < window->to_ns || fail(error, "--from must come before --to");
}

bool choice_view(const struct choice *choice, const struct profile *profile, const struct sites *sites,
                 struct view *view, struct arena *arena, struct error *error) {
    const struct device *device;
    if (!choice_device(profile, choice->device, &device, arena, error))
        return false;
    *view = view_of(profile, sites, device, arena);
    bool has_window = choice->from || choice->to || choice->range;
    view->is_narrowed = has_window || choice->at;
    if (has_window && !choose_window(choice, view, arena, error))
        return false;
    if (device && has_window)
        view->moment = fullest_moment(device, view->window.from_ns, view->window.to_ns);
    int64_t time_ns = profile->end_ns;
    if (!device || !choice->at || text_is(choice->at, "peak"))
        return true;
    if (!text_is(choice->at, "end") && !parse_time(view, "at", choice->at, &time_ns, error))
        return false;
    view->moment = history_events_until(device, time_ns);
    return (time_ns >= profile->history_start_ns && time_ns <= profile->end_ns) ||
           fail(error, "the timeline runs from %s to %s, and --at is outside it",
                moment_label(device, profile->history_start_ns, arena), moment_label(device, profile->end_ns, arena));
}
