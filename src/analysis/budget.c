#include "analysis/budget.h"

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

static void measure_leaks(struct subject subject, struct measurement *measurement) {
    struct findings findings = findings_of(subject);
    vec_each (finding, &findings) {
        if (text_is(finding->kind, "leak")) {
            measurement->bytes += finding->bytes;
            blame(measurement, finding->site, finding->bytes);
        }
    }
    vec_free(&findings);
}

static bool measure_range(struct subject subject, const char *name, struct measurement *measurement,
                          struct error *error) {
    const struct profile *profile = subject.profile;
    vec_each (range, &profile->ranges) {
        if (!text_is(profile_text(profile, range->name), name))
            continue;
        const struct span *run = fullest_run(profile, subject.device, name);
        measurement->bytes = range->peak_bytes;
        if (run)
            blame_shares(
                subject, measurement,
                shares_by_site(live_by_stack(profile, subject.device,
                                             fullest_moment(subject.device, run->start_ns, run->end_ns), subject.arena),
                               subject.sites, subject.arena));
        else if (range->peak_bytes == subject.device->figures.peak_bytes)
            blame_shares(subject, measurement, peak_by_site(subject.device, subject.sites, subject.arena));
        return !range->peak_unknown || fail(error, "the peak of the range `%s` is not known", name);
    }
    return fail(error, "there is no range named `%s`", name);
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
        return measure_range(subject, limit->range, measurement, error);
    case LIMIT_LEAKED:
        measure_leaks(subject, measurement);
        break;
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
