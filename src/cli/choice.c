#include "cli/choice.h"

#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/history.h"
#include "report/sentences.h"

enum { NAMED_RANGES = 8 };

static bool device_has_name(const struct device *device, const char *name) {
    struct device_label label = device_label(device->kind, device->index);
    if (text_is(name, label.text) || text_is(name, device_kind_name(device->kind)))
        return true;
    const char *colon = strchr(label.text, ':');
    if (!colon)
        return false;
    /* A file that does not tell a GPU's vendor takes either's name for it. */
    if (device->kind == DEVICE_GPU && (text_starts(name, "cuda:") || text_starts(name, "hip:")))
        return text_is(strchr(name, ':'), colon);
    return text_is(name, colon + 1);
}

bool choice_device(const struct profile *profile, const char *name, const struct device **chosen, struct arena *arena,
                   struct error *error) {
    if (!name) {
        *chosen = device_to_show(profile);
        return true;
    }
    const char *known = "";
    vec_each (device, &profile->devices) {
        if (!device_has_memory(device))
            continue;
        if (device_has_name(device, name)) {
            *chosen = device;
            return true;
        }
        known = arena_format(arena, "%s %s", known, device_label(device->kind, device->index).text);
    }
    return fail(error, "there is no device `%s`; this file has%s", name, known[0] ? known : " none with memory data");
}

/* With no text, it leaves the time as it is. */
static bool parse_time(const struct view *view, const char *flag, const char *text, int64_t *time_ns,
                       struct error *error) {
    if (!text)
        return true;
    if (view->device && (view->device->unknown & UNKNOWN_TIME)) {
        uint64_t entry;
        if (!units_parse_count(text, &entry))
            return fail(error, "this file has no times, so --%s takes the number of an entry, not `%s`", flag, text);
        *time_ns = (int64_t)entry;
        return true;
    }
    if (!units_parse_duration(text, time_ns))
        return fail(error, "--%s takes a time since the start, such as 1.5s or 200ms, not `%s`", flag, text);
    return true;
}

static bool choose_range(struct view *view, const char *name, struct arena *arena, struct error *error) {
    const struct profile *profile = view->profile;
    const struct span *run = fullest_run(profile, view->device, name);
    if (run) {
        /* A window is never empty. */
        view->window = (struct window){run->start_ns, GREATER(run->end_ns, run->start_ns + 1)};
        return true;
    }
    const char *known = "";
    for (size_t i = 0; i < profile->ranges.count && i < NAMED_RANGES; i++)
        known = arena_format(arena, "%s%s`%s`", known, i ? ", " : "; the file has ",
                             profile_text(profile, profile->ranges.items[i].name));
    return fail(error, "the timeline has no range named `%s`%s", name, known);
}

static bool choose_window(const struct choice *choice, struct view *view, struct arena *arena, struct error *error) {
    const struct profile *profile = view->profile;
    struct window *window = &view->window;
    if (choice->range && !choose_range(view, choice->range, arena, error))
        return false;
    if (!parse_time(view, "from", choice->from, &window->from_ns, error) ||
        !parse_time(view, "to", choice->to, &window->to_ns, error))
        return false;
    if (window->from_ns > profile->end_ns || window->to_ns < profile->history_start_ns)
        return fail(error, "the timeline runs from %s to %s, and that stretch is outside it",
                    units_duration(profile->history_start_ns).text, units_duration(profile->end_ns).text);
    window->from_ns = GREATER(window->from_ns, profile->history_start_ns);
    if (window->from_ns >= window->to_ns)
        return fail(error, "--from must come before --to");
    if (view->device)
        view->moment = fullest_moment(view->device, window->from_ns, window->to_ns);
    return true;
}

static bool choose_moment(const char *at, struct view *view, struct arena *arena, struct error *error) {
    const struct profile *profile = view->profile;
    int64_t time_ns = profile->end_ns;
    if (!text_is(at, "end") && !parse_time(view, "at", at, &time_ns, error))
        return false;
    if (time_ns < profile->history_start_ns || time_ns > profile->end_ns)
        return fail(error, "the timeline runs from %s to %s, and --at is outside it",
                    moment_label(view->device, profile->history_start_ns, arena),
                    moment_label(view->device, profile->end_ns, arena));
    view->moment = history_events_until(view->device, time_ns);
    return true;
}

bool choice_view(const struct choice *choice, struct loaded *loaded, struct view *view, struct error *error) {
    const struct device *device;
    if (!choice_device(&loaded->profile, choice->device, &device, &loaded->arena, error))
        return false;
    *view = view_of(&loaded->profile, &loaded->sites, device, &loaded->arena);
    view->is_narrowed = choice_is_narrowed(choice);
    bool has_window = choice->from || choice->to || choice->range;
    if (has_window && !choose_window(choice, view, &loaded->arena, error))
        return false;
    if (device && choice->at && !text_is(choice->at, "peak"))
        return choose_moment(choice->at, view, &loaded->arena, error);
    return true;
}
