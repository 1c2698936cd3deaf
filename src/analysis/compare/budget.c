#include "analysis/compare/budget.h"

#include "analysis/findings/findings.h"
#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "base/text.h"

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
        blame(&measurement, sites_label(subject->sites, leak->site), leak->bytes);
    }
    return measurement;
}

static bool is_only_device(const struct subject *subject) {
    vec_each (device, &subject->profile->devices)
        if (device != subject->device && device_has_memory(device))
            return false;
    return true;
}

static const struct range_totals *range_named(const struct profile *profile, const char *name) {
    vec_each (range, &profile->ranges)
        if (text_is(profile_text(profile, range->name), name))
            return range;
    return NULL;
}

/* What was live at the peak of a range. `run` is its fullest run in the history, or NULL. */
static struct shares sites_in_range(const struct subject *subject, const struct range_totals *range,
                                    const struct span *run) {
    const struct device *device = subject->device;
    if (run) {
        size_t moment = fullest_moment(device, run->start_ns, run->end_ns);
        return shares_by_site(live_by_stack(subject->profile, device, moment, subject->arena), subject->sites,
                              subject->arena);
    }
    if (range->peak_bytes == device->figures.peak_bytes)
        return peak_by_site(device, subject->sites, subject->arena);
    return (struct shares){0};
}

/* A range's own figure is of whichever device was fullest. That of one among several must come from the timeline. */
static struct measurement measure_range(const struct subject *subject, const struct limit *limit) {
    const struct profile *profile = subject->profile;
    const struct range_totals *range = range_named(profile, limit->range);
    if (!range)
        return (struct measurement){.outcome = LACKS_RANGE};
    const struct span *run = fullest_run(profile, subject->device, limit->range);
    struct shares sites = sites_in_range(subject, range, run);
    if (!limit->names_device || is_only_device(subject)) {
        if (range->peak_unknown)
            return (struct measurement){.outcome = LACKS_RANGES_PEAK};
        return measured(subject, range->peak_bytes, sites);
    }
    if (!run || profile->dropped_entries || profile->dropped_spans)
        return (struct measurement){.outcome = LACKS_RANGES_DEVICE};
    uint64_t bytes = 0;
    vec_each (share, &sites)
        bytes += share->bytes;
    return measured(subject, bytes, sites);
}

static struct measurement measure_growth(const struct subject *subject, const struct footprint *baseline) {
    struct intern_table store = {0};
    struct diff diff =
        diff_of(*baseline, footprint_of(subject->profile, subject->sites, subject->device, &store), subject->arena);
    struct measurement measurement = {.bytes = diff.after.peak_bytes -
                                               LESSER(diff.before.peak_bytes, diff.after.peak_bytes)};
    vec_each (change, &diff)
        if (change_bytes(change) > 0)
            blame(&measurement, arena_format(subject->arena, "%s", change->site), (uint64_t)change_bytes(change));
    intern_free(&store);
    return measurement;
}

struct measurement limit_measure(const struct subject *subject, const struct limit *limit) {
    const struct device *device = subject->device;
    const struct figures *figures = &device->figures;
    if ((device->unknown & UNKNOWN_HISTORY) && limit->kind != LIMIT_LIVE)
        return (struct measurement){.outcome = LACKS_HISTORY};
    switch (limit->kind) {
    case LIMIT_RANGE:
        return measure_range(subject, limit);
    case LIMIT_LEAKED:
        return measure_leaks(subject);
    case LIMIT_GROWTH:
        return measure_growth(subject, limit->baseline);
    case LIMIT_LIVE:
        return measured(subject, figures->live_bytes, end_by_site(device, subject->sites, subject->arena));
    case LIMIT_RESERVED:
        return measured(subject, figures->peak_reserved_bytes, peak_by_site(device, subject->sites, subject->arena));
    default:
        return measured(subject, figures->peak_bytes, peak_by_site(device, subject->sites, subject->arena));
    }
}
