#include "analysis/compare/budget.h"

#include "analysis/training/steps.h"
#include "base/numbers.h"
#include "base/text.h"

static void blame(struct measurement *measurement, const char *site, uint64_t bytes) {
    if (measurement->count < MOST_BLAMED)
        measurement->items[measurement->count++] = (struct blamed){site, bytes};
}

static void blame_shares(struct subject subject, struct measurement *measurement, struct shares sites) {
    vec_each (share, &sites)
        blame(measurement, sites_label(subject.sites, share->id), share->bytes);
}

static bool measure_leaks(struct subject subject, struct measurement *measurement, struct error *error) {
    struct findings findings = {0};
    bool could_look = find_leaks(subject, &findings);
    findings_sort(&findings);
    vec_each (finding, &findings) {
        measurement->bytes += finding->bytes;
        blame(measurement, finding->site, finding->bytes);
    }
    vec_free(&findings);
    return could_look ||
           fail(error,
                "leaks cannot be told on %s, which has fewer than %d steps; --max-live limits what is never freed",
                device_label(subject.device->kind, subject.device->index).text, LEAST_STEPS);
}

static bool is_only_device(struct subject subject) {
    vec_each (device, &subject.profile->devices)
        if (device != subject.device && device_has_memory(device))
            return false;
    return true;
}

/* A range's own figure is of whichever device was fullest. That of one among several must come from the timeline. */
static bool measure_range(struct subject subject, const struct limit *limit, struct measurement *measurement,
                          struct error *error) {
    const struct profile *profile = subject.profile;
    const struct range_totals *range = NULL;
    vec_each (each, &profile->ranges)
        range = text_is(profile_text(profile, each->name), limit->range) ? each : range;
    if (!range)
        return fail(error, "there is no range named `%s`", limit->range);
    const struct span *run = fullest_run(profile, subject.device, limit->range);
    struct shares sites = {0};
    if (run)
        sites = shares_by_site(live_by_stack(profile, subject.device,
                                             fullest_moment(subject.device, run->start_ns, run->end_ns), subject.arena),
                               subject.sites, subject.arena);
    else if (range->peak_bytes == subject.device->figures.peak_bytes)
        sites = peak_by_site(subject.device, subject.sites, subject.arena);
    blame_shares(subject, measurement, sites);
    if (!limit->names_device || is_only_device(subject)) {
        measurement->bytes = range->peak_bytes;
        return !range->peak_unknown || fail(error, "the peak of the range `%s` is not known", limit->range);
    }
    vec_each (share, &sites)
        measurement->bytes += share->bytes;
    return (run && !profile->dropped_entries && !profile->dropped_spans) ||
           fail(error,
                "the timeline is not whole, so the peak of `%s` is known only for all devices; leave out --device",
                limit->range);
}

static void measure_growth(struct subject subject, const struct footprint *baseline, struct measurement *measurement) {
    struct diff diff = diff_of(*baseline, footprint_of(subject.sites, subject.device, subject.arena), subject.arena);
    measurement->bytes = diff.after.peak_bytes - LESSER(diff.before.peak_bytes, diff.after.peak_bytes);
    vec_each (change, &diff)
        if (change_bytes(change) > 0)
            blame(measurement, change->site, (uint64_t)change_bytes(change));
}

bool limit_measure(struct subject subject, const struct limit *limit, struct measurement *measurement,
                   struct error *error) {
    const struct figures *figures = &subject.device->figures;
    *measurement = (struct measurement){0};
    if ((subject.device->unknown & UNKNOWN_HISTORY) && limit->kind != LIMIT_LIVE)
        return fail(error, "it has no history, so only --max-live can be checked");
    switch (limit->kind) {
    case LIMIT_RANGE:
        return measure_range(subject, limit, measurement, error);
    case LIMIT_LEAKED:
        return measure_leaks(subject, measurement, error);
    case LIMIT_GROWTH:
        measure_growth(subject, limit->baseline, measurement);
        break;
    case LIMIT_LIVE:
        measurement->bytes = figures->live_bytes;
        blame_shares(subject, measurement, end_by_site(subject.device, subject.sites, subject.arena));
        break;
    default:
        measurement->bytes = limit->kind == LIMIT_PEAK ? figures->peak_bytes : figures->peak_reserved_bytes;
        blame_shares(subject, measurement, peak_by_site(subject.device, subject.sites, subject.arena));
    }
    return true;
}
