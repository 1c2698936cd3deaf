#include "analysis/compare/budget.h"

#include "analysis/findings/findings.h"
#include "analysis/usage/fullest.h"
#include "base/numbers.h"

static void blame(struct measurement *measurement, const char *site, uint64_t bytes) {
    if (measurement->count < MOST_BLAMED)
        measurement->items[measurement->count++] = (struct blamed){site, bytes};
}

static struct measurement measured(const struct subject *subject, uint64_t bytes, struct shares sites) {
    struct measurement measurement = {.bytes = bytes};
    vec_each (share, &sites)
        blame(&measurement, sites_label(subject->sites, share->id), share->bytes);
    return measurement;
}

static struct measurement measure_leaks(const struct subject *subject) {
    struct findings leaks;
    struct measurement measurement = {0};
    if (!findings_of_kind(subject, FINDING_LEAK, &leaks))
        measurement.outcome = LACKS_STEPS;
    vec_each (leak, &leaks) {
        measurement.bytes += leak->bytes;
        vec_each (pile, &leak->leak.piles)
            blame(&measurement, sites_label(subject->sites, pile->site), pile->last_bytes);
    }
    return measurement;
}

static struct measurement measure_range(const struct subject *subject, const struct limit *limit) {
    const struct profile *profile = subject->profile;
    const struct range_totals *range = range_named(profile, limit->range);
    if (!range)
        return (struct measurement){.outcome = LACKS_RANGE};
    if (range->peak_unknown)
        return (struct measurement){.outcome = LACKS_RANGES_PEAK};
    if (!limit->names_device && device_of_range(profile, range) != subject->device)
        return (struct measurement){.bytes = range->peak_bytes, .lacks_device = true};
    struct fullest fullest = fullest_in_range(profile, subject->device, range);
    if (fullest.certainty == KNOWN_IN_SIZE)
        return (struct measurement){.bytes = fullest.bytes};
    bool is_lower_bound = fullest.certainty == KNOWN_AT_LEAST;
    if (fullest.certainty == NOT_KNOWN || (is_lower_bound && fullest.bytes <= limit->most_bytes))
        return (struct measurement){.outcome = LACKS_RANGES_DEVICE};
    struct shares stacks = live_by_stack(profile, subject->device, fullest.moment, subject->arena);
    struct measurement measurement =
        measured(subject, fullest.bytes, shares_by_site(stacks, subject->sites, subject->arena));
    measurement.is_lower_bound = is_lower_bound;
    return measurement;
}

static struct measurement measure_growth(const struct subject *subject, const struct limit *limit) {
    const struct footprint *baseline = limit->baseline;
    struct intern_table store = {0};
    struct diff diff =
        diff_of(*baseline, footprint_of(subject->profile, subject->sites, subject->device, &store), subject->arena);
    struct measurement measurement = {.bytes = diff.after.peak_bytes -
                                               LESSER(diff.before.peak_bytes, diff.after.peak_bytes)};
    vec_each (change, &diff)
        if (change_bytes(change) > 0)
            blame(&measurement, arena_format(subject->arena, "%s", change->site), (uint64_t)change_bytes(change));
    intern_free(&store);
    if (baseline->is_partial && !limit->allows_partial && measurement.bytes > limit->most_bytes)
        measurement.outcome = LACKS_WHOLE_BASELINE;
    return measurement;
}

static struct measurement measure_part(const struct subject *subject, struct part_of_peak part) {
    if (!part.is_known)
        return (struct measurement){.outcome = LACKS_PART};
    return measured(subject, part.bytes, shares_by_site(part.stacks, subject->sites, subject->arena));
}

const struct device *limit_only_device(const struct limit *limit, const struct profile *profile,
                                       const struct device *chosen) {
    if (limit->names_device || limit->kind == LIMIT_GROWTH || limit->kind == LIMIT_MODULE)
        return chosen;
    if (limit->kind != LIMIT_RANGE)
        return NULL;
    const struct range_totals *range = range_named(profile, limit->range);
    const struct device *fullest = range ? device_of_range(profile, range) : NULL;
    return fullest ? fullest : chosen;
}

/* The peak was no lower than the final state, so that can show a limit to be exceeded, but never to be kept. */
static struct measurement measure_without_history(const struct subject *subject, const struct limit *limit) {
    const struct device *device = subject->device;
    uint64_t bytes = 0;
    if (limit->kind == LIMIT_PEAK)
        bytes = device->figures.live_bytes;
    else if (limit->kind == LIMIT_RESERVED && !(device->unknown & UNKNOWN_RESERVED))
        bytes = device->figures.peak_reserved_bytes;
    if (bytes <= limit->most_bytes)
        return (struct measurement){.outcome = LACKS_HISTORY};
    struct measurement measurement = measured(subject, bytes, end_by_site(device, subject->sites, subject->arena));
    measurement.is_lower_bound = true;
    return measurement;
}

static struct measurement measure(const struct subject *subject, const struct limit *limit) {
    const struct device *device = subject->device;
    const struct figures *figures = &device->figures;
    if ((device->unknown & UNKNOWN_HISTORY) && limit->kind != LIMIT_LIVE)
        return measure_without_history(subject, limit);
    if ((device->unknown & UNKNOWN_RESERVED) && limit->kind == LIMIT_RESERVED)
        return (struct measurement){.outcome = LACKS_RESERVED};
    switch (limit->kind) {
    case LIMIT_RANGE:
        return measure_range(subject, limit);
    case LIMIT_LEAKED:
        return measure_leaks(subject);
    case LIMIT_GROWTH:
        return measure_growth(subject, limit);
    case LIMIT_CATEGORY:
        return measure_part(subject, part_in_category(subject, limit->category));
    case LIMIT_MODULE:
        return measure_part(subject, part_in_modules(subject, limit->part));
    case LIMIT_LIVE:
        return measured(subject, figures->live_bytes, end_by_site(device, subject->sites, subject->arena));
    case LIMIT_RESERVED:
        return measured(subject, figures->peak_reserved_bytes, peak_by_site(device, subject->sites, subject->arena));
    default:
        return measured(subject, figures->peak_bytes, peak_by_site(device, subject->sites, subject->arena));
    }
}

static const struct {
    bool only_rises;     /* as a run goes on; what is live, or is part of the peak, may also fall */
    bool needs_timeline; /* so a window limits it; the others are kept for the whole run */
    bool is_of_peak;     /* so it starts anew when the program resets its peak */
} natures[LIMIT_KINDS] = {
    [LIMIT_PEAK] = {.only_rises = true, .is_of_peak = true},
    [LIMIT_RESERVED] = {.only_rises = true, .is_of_peak = true},
    [LIMIT_LEAKED] = {.only_rises = true, .needs_timeline = true},
    [LIMIT_RANGE] = {.only_rises = true, .needs_timeline = true},
    [LIMIT_GROWTH] = {.only_rises = true, .is_of_peak = true},
    [LIMIT_CATEGORY] = {.is_of_peak = true},
    [LIMIT_MODULE] = {.is_of_peak = true},
};

struct measurement limit_measure(const struct subject *subject, const struct limit *limit) {
    const struct profile *profile = subject->profile;
    struct measurement measurement = measure(subject, limit);
    measurement.shortfall = coverage_shortfall(profile);
    /* Growth is the same whatever lies under it. */
    if (measurement.shortfall == SHORTFALL_LATE_START && limit->kind == LIMIT_LEAKED)
        measurement.shortfall = SHORTFALL_NONE;
    if (measurement.shortfall == SHORTFALL_NONE && natures[limit->kind].needs_timeline && coverage_is_windowed(profile))
        measurement.shortfall = SHORTFALL_WINDOW;
    if (measurement.shortfall != SHORTFALL_NONE && natures[limit->kind].only_rises)
        measurement.is_lower_bound = true;
    if (natures[limit->kind].is_of_peak)
        measurement.since_ns = profile->peak_reset_ns;
    return measurement;
}

enum limit_verdict limit_judge(const struct limit *limit, const struct measurement *measurement) {
    if (measurement->outcome != MEASURED)
        return LIMIT_UNDECIDED;
    if (measurement->bytes > limit->most_bytes)
        return LIMIT_EXCEEDED;
    return measurement->shortfall == SHORTFALL_NONE || limit->allows_partial ? LIMIT_KEPT : LIMIT_UNDECIDED;
}
