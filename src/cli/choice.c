#include "cli/choice.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/history.h"
#include "report/sentences.h"

enum { NAMED_RANGES = 8 };

bool choice_names_device(const char *name, uint32_t kind, int32_t index) {
    struct device_label label = device_label(kind, index);
    if (text_is(name, label.text) || text_is(name, device_kind_name(kind)))
        return true;
    const char *colon = strchr(label.text, ':');
    if (!colon)
        return false;
    /* A file that does not tell a GPU's vendor takes either's name for it. */
    if (kind == DEVICE_GPU && (text_starts(name, "cuda:") || text_starts(name, "hip:")))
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
        if (choice_names_device(name, device->kind, device->index)) {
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

bool choice_range(const struct profile *profile, const char *name, const struct range_totals **range,
                  struct arena *arena, struct error *error) {
    *range = range_named(profile, name);
    if (*range)
        return true;
    const char *known = "";
    for (size_t i = 0; i < profile->ranges.count && i < NAMED_RANGES; i++)
        known = arena_format(arena, "%s%s`%s`", known, i ? ", " : "; the file has ",
                             profile_text(profile, profile->ranges.items[i].name));
    return fail(error, "the timeline has no range named `%s`%s", name, known);
}

static const char *what_timeline_lacks(const struct profile *profile) {
    if (profile->dropped_entries || profile->dropped_spans)
        return "the timeline holds only the end of the run; record with a larger --max-entries";
    return "the timeline lacks the times when recording was stopped";
}

static const char *caveat_of_range(const struct view *view, const struct range_totals *range,
                                   const struct fullest *fullest, struct arena *arena) {
    const char *name = profile_text(view->profile, range->name);
    const char *lack = what_timeline_lacks(view->profile);
    if (fullest->certainty == KNOWN_AT_LEAST)
        return arena_format(arena, "`%s` may have been fuller on %s than this, since %s.", name,
                            device_label(view->device->kind, view->device->index).text, lack);
    const char *caveat = arena_format(arena, "What held the %s at the peak of `%s` is not known, since %s.",
                                      units_bytes(fullest->bytes).text, name, lack);
    if (!fullest->run)
        return caveat;
    return arena_format(arena, "%s Its fullest run in the timeline is --from %lldns --to %lldns.", caveat,
                        (long long)GREATER(fullest->run->start_ns, view->profile->history_start_ns),
                        (long long)fullest->run->end_ns);
}

/* Sets `run` to the run that the view is then of, or to NULL if it is still of the whole timeline. */
static bool choose_range(struct chosen *chosen, const struct range_totals *range, const struct span **run,
                         struct arena *arena, struct error *error) {
    struct view *view = &chosen->view;
    const struct profile *profile = view->profile;
    struct fullest fullest = fullest_in_range(profile, view->device, range);
    if (fullest.certainty == NOT_KNOWN || (!view->device && !fullest.run))
        return fail(error, "no run of `%s` is in the timeline, since %s", profile_text(profile, range->name),
                    what_timeline_lacks(profile));
    chosen->certainty = fullest.certainty;
    chosen->bytes = fullest.bytes;
    if (view->device && fullest.certainty != KNOWN_WHOLLY)
        chosen->caveat = caveat_of_range(view, range, &fullest, arena);
    *run = fullest.run;
    view->is_narrowed = fullest.run != NULL;
    if (fullest.run) {
        int64_t from_ns = GREATER(fullest.run->start_ns, profile->history_start_ns);
        /* A window is never empty. */
        view->window = (struct window){from_ns, GREATER(fullest.run->end_ns, from_ns + 1)};
        view->moment = fullest.moment;
    }
    return true;
}

/* What the file covers: it leaves out the pauses before the first region and after the last. */
static struct window stretch_of_recording(const struct profile *profile) {
    struct window stretch = {profile->dropped_entries ? 0 : profile->history_start_ns, profile->end_ns};
    if (profile->pauses.count && vec_last(&profile->pauses)->end_ns == profile->end_ns)
        stretch.to_ns = vec_last(&profile->pauses)->start_ns;
    return stretch;
}

/* --from and --to change the ends of `stretch`. */
static bool choose_stretch(const struct choice *choice, struct window stretch, struct chosen *chosen,
                           struct arena *arena, struct error *error) {
    struct view *view = &chosen->view;
    const struct profile *profile = view->profile;
    if (!parse_time(view, "from", choice->from, &stretch.from_ns, error) ||
        !parse_time(view, "to", choice->to, &stretch.to_ns, error))
        return false;
    if (stretch.from_ns > profile->end_ns || stretch.to_ns < profile->history_start_ns)
        return fail(error, "the timeline runs from %s to %s, and that stretch is outside it",
                    units_duration(profile->history_start_ns).text, units_duration(profile->end_ns).text);
    if (!choice->to && !choice->range && stretch.from_ns >= stretch.to_ns)
        stretch.to_ns = profile->end_ns + 1;
    if (stretch.from_ns >= stretch.to_ns)
        return fail(error, "--from must come before --to");
    /* An end that was not typed keeps the picture's own margin, if that leaves something to draw. */
    if (choice->from || view->window.from_ns >= stretch.to_ns)
        view->window.from_ns = GREATER(stretch.from_ns, profile->history_start_ns);
    if (choice->to || view->window.to_ns <= view->window.from_ns)
        view->window.to_ns = GREATER(stretch.to_ns, view->window.from_ns + 1);
    view->is_narrowed = true;
    if (!view->device)
        return true;
    struct fullest fullest = fullest_in_stretch(profile, view->device, stretch.from_ns, stretch.to_ns);
    view->moment = fullest.moment;
    chosen->certainty = fullest.certainty;
    chosen->caveat = NULL;
    if (fullest.certainty != KNOWN_WHOLLY)
        chosen->caveat =
            arena_format(arena, "That stretch may have had a fuller moment, since %s.", what_timeline_lacks(profile));
    return true;
}

static bool choose_moment(const char *at, struct chosen *chosen, struct arena *arena, struct error *error) {
    struct view *view = &chosen->view;
    const struct profile *profile = view->profile;
    int64_t time_ns = profile->end_ns;
    if (!text_is(at, "end") && !parse_time(view, "at", at, &time_ns, error))
        return false;
    if (time_ns < profile->history_start_ns || time_ns > profile->end_ns)
        return fail(error, "the timeline runs from %s to %s, and --at is outside it",
                    moment_label(view->device, profile->history_start_ns, arena),
                    moment_label(view->device, profile->end_ns, arena));
    view->moment = history_events_until(view->device, time_ns);
    view->is_narrowed = true;
    chosen->certainty = KNOWN_WHOLLY;
    chosen->caveat = NULL;
    if (!timeline_is_whole(profile, time_ns, time_ns)) {
        chosen->certainty = KNOWN_AT_LEAST;
        chosen->caveat = "Recording was stopped at that moment, so blocks that came and went then are missing.";
    }
    return true;
}

bool choice_settle(const struct choice *choice, struct loaded *loaded, struct chosen *chosen, struct error *error) {
    const struct profile *profile = &loaded->profile;
    struct arena *arena = &loaded->arena;
    const struct device *device;
    const struct range_totals *range = NULL;
    if (!choice_device(profile, choice->device, &device, arena, error))
        return false;
    if (choice->range && !choice_range(profile, choice->range, &range, arena, error))
        return false;
    const struct device *fullest = range && !choice->device ? device_of_range(profile, range) : NULL;
    if (fullest)
        device = fullest;
    *chosen = (struct chosen){.view = view_of(profile, &loaded->sites, device), .certainty = KNOWN_WHOLLY};

    const struct span *run = NULL;
    if (range && !choose_range(chosen, range, &run, arena, error))
        return false;
    if (choice->from || choice->to) {
        if (range && !run)
            return fail(error, "the fullest run of `%s` is not in the timeline, so --from and --to cannot cut it",
                        choice->range);
        struct window stretch = run ? (struct window){run->start_ns, run->end_ns} : stretch_of_recording(profile);
        if (!choose_stretch(choice, stretch, chosen, arena, error))
            return false;
    }
    if (device && choice->at && !text_is(choice->at, "peak"))
        return choose_moment(choice->at, chosen, arena, error);
    return true;
}
