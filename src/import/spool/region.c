/* For a spool that the library has marked as showing one region alone, or one window. */
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "import/spool/spool_reader.h"
#include "profile/cut.h"
#include "profile/summarize.h"

/* A walk has the device's counts, which the twin has from the region's start only. */
static void take_walks(struct spool_device *twin, const struct spool_device *device, uint64_t start_ns) {
    for (enum walk_moment moment = 0; moment < WALK_MOMENTS; moment++) {
        struct spool_walk walk = device->walks[moment];
        if (walk.time_ns < start_ns)
            continue;
        walk.allocs -= device->state.allocs - twin->state.allocs;
        walk.failures -= device->failures - twin->failures;
        twin->walks[moment] = walk;
    }
}

/* The recorder keeps these once only, and begins them anew with each attachment. */
static void take_habits(struct spool_reader *reader) {
    for (uint64_t slot = 0; slot < spool_count(reader, SPOOL_DEVICES); slot++) {
        const struct spool_device *device = spool_nth(reader, SPOOL_DEVICES, slot);
        struct spool_device *twin = spool_nth(reader, SPOOL_TWIN_DEVICES, slot);
        if (!device || !twin)
            return;
        memcpy(twin->waits, device->waits, sizeof twin->waits);
        if (device->garbage_found_ns >= reader->start_ns)
            twin->garbage_found_ns = device->garbage_found_ns;
    }
    for (uint64_t i = 0; i < spool_count(reader, SPOOL_ACCOUNTS); i++) {
        const struct spool_account *account = spool_nth(reader, SPOOL_ACCOUNTS, i);
        struct spool_account *twin = spool_nth(reader, SPOOL_TWIN_ACCOUNTS, i);
        if (!account || !twin)
            return;
        if (account->largest.time_ns >= reader->start_ns)
            twin->largest = account->largest;
        twin->refills = account->refills;
        twin->habits = account->habits;
    }
}

static void use_twins(struct spool_reader *reader) {
    struct spool_table *tables = reader->header->tables;
    /* Only the device itself has its facts, and its true number of segments. */
    for (uint64_t slot = 0; slot < spool_count(reader, SPOOL_DEVICES); slot++) {
        const struct spool_device *device = spool_nth(reader, SPOOL_DEVICES, slot);
        struct spool_device *twin = spool_nth(reader, SPOOL_TWIN_DEVICES, slot);
        if (!device || !twin)
            return;
        twin->facts = device->facts;
        twin->state.reserved = device->state.reserved;
        twin->failures = device->failures - twin->failures;
        take_walks(twin, device, reader->start_ns);
    }
    if (reader->header->view.is_attachment)
        take_habits(reader);
    if (tables[SPOOL_TWIN_DEVICES].state.count != tables[SPOOL_DEVICES].state.count)
        reader->damaged = true;
    tables[SPOOL_DEVICES] = tables[SPOOL_TWIN_DEVICES];
    tables[SPOOL_ACCOUNTS] = tables[SPOOL_TWIN_ACCOUNTS];
    tables[SPOOL_RANGE_TOTALS] = tables[SPOOL_TWIN_RANGE_TOTALS];
}

static void skip_earlier_records(struct spool_reader *reader) {
    const struct spool_header *header = reader->header;
    for (size_t ring = 0; ring < SPOOL_RINGS; ring++) {
        if (header->region.pushed_before[ring] <= header->tables[ring].state.count)
            reader->skipped[ring] = header->region.pushed_before[ring];
        else
            reader->damaged = true;
    }
}

/* All the time before the region is one pause, which goes on until the region's window opens. */
static void join_earlier_pauses(struct spool_reader *reader) {
    struct spool_header *header = reader->header;
    header->first_start_ns = GREATER(header->first_start_ns, reader->start_ns);
    const struct spool_pause *first = spool_count(reader, SPOOL_PAUSES) ? spool_nth(reader, SPOOL_PAUSES, 0) : NULL;
    if (first && first->start_ns <= reader->start_ns) {
        header->first_start_ns = GREATER(first->end_ns, reader->start_ns);
        reader->skipped[SPOOL_PAUSES]++;
    }
    if (header->paused_ns && header->paused_ns <= reader->start_ns) {
        header->first_start_ns = UINT64_MAX;
        header->paused_ns = 0;
    }
}

static void drop_earlier_ranges(struct spool_reader *reader) {
    struct spool_header *header = reader->header;
    size_t kept = 0;
    for (size_t i = 0; i < header->open_range_count; i++)
        if (header->open_ranges[i].start_ns >= reader->start_ns)
            header->open_ranges[kept++] = header->open_ranges[i];
    header->open_range_count = kept;
}

/* The other losses stay, since they may concern blocks that are still live. */
static void drop_earlier_losses(struct spool_header *header) {
    static const enum spool_loss passing[] = {LOST_RANGES,        LOST_ACTIVITY,     LOST_TIMES,
                                              LOST_UNKNOWN_FREES, LOST_MISSED_FREES, LOST_UNBALANCED_POPS};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        header->losses[passing[i]] -= header->region.lost_before[passing[i]];
}

void spool_enter_region(struct spool_reader *reader) {
    struct spool_header *header = reader->header;
    if (!header->view.is_region)
        return;
    reader->start_ns = (uint64_t)spool_number(reader, header->region_start_ns);
    if (reader->start_ns > header->latest_ns)
        reader->damaged = true;
    use_twins(reader);
    skip_earlier_records(reader);
    join_earlier_pauses(reader);
    drop_earlier_ranges(reader);
    drop_earlier_losses(header);
    if (header->first_failure.time_ns < reader->start_ns)
        header->first_failure = (struct spool_failure){0};
    if (header->peak_reset_ns < reader->start_ns)
        header->peak_reset_ns = 0;
    header->region.activity.is_unknown = header->activity.is_unknown;
    header->region.activity.withheld_since_ns = header->activity.withheld_since_ns;
    header->activity = header->region.activity;
}

/* OpenCL reports a command only when it has ended. The other runtimes report such work with no times. */
static void warn_of_unfinished_commands(struct profile *profile) {
    struct map finished = {0};
    vec_each (span, &profile->spans)
        if (span_is_gpu_work(span))
            map_put(&finished, span->correlation, 1);
    uint64_t count = 0;
    vec_each (span, &profile->spans)
        if (span->kind == SPAN_CALL && text_starts(profile_text(profile, span->name), "clEnqueue") &&
            !map_get(&finished, span->correlation))
            count++;
    map_free(&finished);
    if (count && !profile->dropped_spans)
        profile_warn(profile,
                     "%s kernels, copies or fills had not ended with the region, and are not counted; call "
                     "clFinish first.",
                     units_count(count).text);
}

static void drop_ranges_that_never_ran(struct profile *profile) {
    size_t kept = 0;
    vec_each (range, &profile->ranges)
        if (range->count)
            profile->ranges.items[kept++] = *range;
    profile->ranges.count = kept;
}

void spool_leave_region(struct spool_reader *reader) {
    struct profile *profile = reader->profile;
    const struct spool_window *window = &reader->header->windows[WINDOW_STANDING];
    if (reader->header->view.is_window)
        profile_cut_history(profile, spool_number(reader, window->opened_ns), spool_number(reader, window->closes_ns));
    if (!reader->start_ns)
        return;
    warn_of_unfinished_commands(profile);
    drop_ranges_that_never_ran(profile);
    profile_shift(profile, -(int64_t)reader->start_ns);
}
