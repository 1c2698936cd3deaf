#include "analysis/usage/fullest.h"

#include "base/text.h"
#include "profile/history.h"

/* `next_pause` is where to start looking. It moves on, so that stretches in order of their starts take one pass. */
static bool is_whole_from(const struct profile *profile, int64_t from_ns, int64_t to_ns, size_t *next_pause) {
    if (profile->dropped_entries && from_ns < profile->history_start_ns)
        return false;
    while (*next_pause < profile->pauses.count && profile->pauses.items[*next_pause].end_ns <= from_ns)
        (*next_pause)++;
    return *next_pause == profile->pauses.count || profile->pauses.items[*next_pause].start_ns >= to_ns;
}

bool timeline_is_whole(const struct profile *profile, int64_t from_ns, int64_t to_ns) {
    size_t next_pause = 0;
    return is_whole_from(profile, from_ns, to_ns, &next_pause);
}

struct fullest fullest_in_stretch(const struct profile *profile, const struct device *device, int64_t from_ns,
                                  int64_t to_ns) {
    const struct figures *figures = &device->figures;
    struct fullest fullest = {.certainty = KNOWN_AT_LEAST};
    fullest.moment = fullest_moment(device, from_ns, to_ns, &fullest.bytes);
    bool holds_the_peak = from_ns <= figures->peak_ns && figures->peak_ns <= to_ns;
    if (holds_the_peak && figures->peak_bytes > fullest.bytes) {
        fullest.bytes = figures->peak_bytes;
        fullest.moment = NO_MOMENT;
    }
    /* Nothing is above the device's peak, unless it came before that was reset. */
    bool is_highest_possible = fullest.bytes == figures->peak_bytes && from_ns >= profile->peak_reset_ns;
    if (is_highest_possible || timeline_is_whole(profile, from_ns, to_ns))
        fullest.certainty = KNOWN_WHOLLY;
    return fullest;
}

const struct range_totals *range_named(const struct profile *profile, const char *name) {
    vec_each (range, &profile->ranges)
        if (text_is(profile_text(profile, range->name), name))
            return range;
    return NULL;
}

static bool is_run_of(const struct span *span, const struct range_totals *range) {
    return span->kind == SPAN_RANGE && span->name == range->name;
}

/* Of the runs that the timeline holds. It sets only the run and its bytes. */
static struct fullest fullest_kept_run(const struct profile *profile, const struct device *device,
                                       const struct range_totals *range) {
    struct fullest fullest = {0};
    struct levels levels = device ? levels_build(device) : (struct levels){0};
    vec_each (span, &profile->spans) {
        if (!is_run_of(span, range) || span->end_ns < profile->history_start_ns)
            continue;
        uint64_t bytes = 0;
        if (device)
            bytes = levels_highest(&levels, history_events_until(device, span->start_ns - 1),
                                   history_events_until(device, span->end_ns));
        if (!fullest.run || bytes > fullest.bytes)
            fullest = (struct fullest){.bytes = bytes, .run = span};
    }
    levels_free(&levels);
    return fullest;
}

static bool timeline_has_every_run(const struct profile *profile, const struct range_totals *range) {
    uint64_t count = 0;
    size_t next_pause = 0;
    vec_each (span, &profile->spans)
        if (is_run_of(span, range) && is_whole_from(profile, span->start_ns, span->end_ns, &next_pause))
            count++;
    return count == range->count;
}

static bool was_open_at_peak(const struct profile *profile, const struct device *device,
                             const struct range_totals *range) {
    struct id_list names = profile_metadata(profile, device->peak_ranges);
    for (size_t i = 0; i < names.count; i++)
        if (names.ids[i] == range->name)
            return true;
    return false;
}

static bool shows_peak_of_range(const struct profile *profile, const struct device *device,
                                const struct range_totals *range) {
    if (device->figures.peak_bytes == range->peak_bytes && was_open_at_peak(profile, device, range))
        return true;
    struct fullest kept = fullest_kept_run(profile, device, range);
    return kept.run && kept.bytes == range->peak_bytes;
}

/* NULL unless one device alone was ever that full. */
static const struct device *only_device_reaching(const struct profile *profile, uint64_t bytes) {
    const struct device *found = NULL;
    vec_each (device, &profile->devices) {
        if (!device_has_memory(device) || (device->figures.peak_bytes < bytes && !profile->peak_reset_ns))
            continue;
        if (found)
            return NULL;
        found = device;
    }
    return found;
}

const struct device *device_of_range(const struct profile *profile, const struct range_totals *range) {
    if (range->peak_unknown)
        return NULL;
    vec_each (device, &profile->devices)
        if (range->has_peak_device && device->kind == range->peak_device_kind &&
            device->index == range->peak_device_index)
            return device;
    /* Where devices tie, the one that is shown first stands. */
    const struct device *first = device_to_show(profile);
    if (first && shows_peak_of_range(profile, first, range))
        return first;
    vec_each (device, &profile->devices)
        if (device != first && device_has_memory(device) && shows_peak_of_range(profile, device, range))
            return device;
    return only_device_reaching(profile, range->peak_bytes);
}

struct fullest fullest_in_range(const struct profile *profile, const struct device *device,
                                const struct range_totals *range) {
    struct fullest fullest = fullest_kept_run(profile, device, range);
    if (!device)
        return fullest;
    if (fullest.run)
        fullest.moment = fullest_moment(device, fullest.run->start_ns, fullest.run->end_ns, &fullest.bytes);
    uint64_t peak_bytes = device->figures.peak_bytes;
    /* A reset lowers a device's peak, and leaves a range's as it is. */
    bool peak_is_a_limit = !profile->peak_reset_ns || peak_bytes == range->peak_bytes;
    bool is_highest_possible = fullest.bytes == range->peak_bytes || (peak_is_a_limit && fullest.bytes == peak_bytes);
    if (fullest.run && (is_highest_possible || timeline_has_every_run(profile, range))) {
        fullest.certainty = KNOWN_WHOLLY;
    } else if (peak_is_a_limit && was_open_at_peak(profile, device, range)) {
        fullest =
            (struct fullest){.certainty = KNOWN_WHOLLY, .bytes = peak_bytes, .moment = peak_moment(profile, device)};
    } else if (device == device_of_range(profile, range)) {
        fullest.certainty = KNOWN_IN_SIZE;
        fullest.bytes = range->peak_bytes;
    } else {
        fullest.certainty = fullest.run ? KNOWN_AT_LEAST : NOT_KNOWN;
    }
    return fullest;
}
