#include "analysis/usage/timeline.h"

#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"

struct candidate {
    site_id site;
    uint64_t peak_bytes, live_bytes, highest_bytes;
    int64_t changed_ns;
    double byte_ns; /* the area under its curve */
    bool has_no_stack;
};

static void change(struct candidate *site, int64_t time_ns, int64_t bytes) {
    site->byte_ns += (double)site->live_bytes * (double)(time_ns - site->changed_ns);
    site->changed_ns = time_ns;
    site->live_bytes += (uint64_t)bytes;
    site->highest_bytes = GREATER(site->highest_bytes, site->live_bytes);
}

static struct candidate *measure_sites(const struct profile *profile, const struct device *device,
                                       const struct sites *sites) {
    struct candidate *all = xcalloc(sites_count(sites), sizeof *all);
    vec_each (holder, &device->holders) {
        all[sites->of_stack[holder->stack]].peak_bytes += holder->peak_bytes;
        all[sites->of_stack[holder->stack]].has_no_stack = !profile_stack_is_known(profile, holder->stack);
    }
    vec_each (block, &device->blocks)
        if (block->alloc_event == NO_EVENT)
            change(&all[sites->of_stack[block->stack]], profile->history_start_ns, (int64_t)block->size_bytes);
    vec_each (event, &device->events) {
        if (event->kind == EVENT_ALLOC || event->kind == EVENT_FREE) {
            const struct block *block = &device->blocks.items[event->subject];
            int64_t bytes = (int64_t)block->size_bytes;
            change(&all[sites->of_stack[block->stack]], event->time_ns, event->kind == EVENT_ALLOC ? bytes : -bytes);
        }
    }
    for (site_id site = 0; site < sites_count(sites); site++) {
        all[site].site = site;
        change(&all[site], profile->end_ns, 0);
    }
    return all;
}

/* A site that is large only away from the peak earns a colour too, but less easily. */
static int by_weight(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    uint64_t first = GREATER(a->peak_bytes, (a->highest_bytes + 1) / 2),
             second = GREATER(b->peak_bytes, (b->highest_bytes + 1) / 2);
    return first != second ? ORDER(second, first) : ORDER(a->site, b->site);
}

static int by_peak(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return a->peak_bytes != b->peak_bytes ? ORDER(b->peak_bytes, a->peak_bytes) : by_weight(left, right);
}

/* The nearer a site stays to its highest, the greater this is. */
static double steadiness(const struct candidate *site) {
    return site->highest_bytes ? site->byte_ns / (double)site->highest_bytes : 0;
}

struct bands bands_choose(const struct profile *profile, const struct device *device, const struct sites *sites,
                          struct arena *arena) {
    struct candidate *all = measure_sites(profile, device, sites);
    qsort(all, sites_count(sites), sizeof *all, by_weight);
    size_t used = 0;
    while (used < sites_count(sites) && (all[used].peak_bytes || all[used].highest_bytes))
        used++;
    struct bands bands = {.count = LESSER(used, MAX_BANDS - 1),
                          .of_site = arena_array(arena, uint8_t, sites_count(sites))};
    qsort(all, bands.count, sizeof *all, by_peak);
    for (size_t i = 0; i < bands.count; i++) {
        bands.items[i] = (struct band){all[i].site, all[i].peak_bytes, all[i].has_no_stack};
        size_t at = i;
        for (; at && steadiness(&all[bands.order[at - 1]]) < steadiness(&all[i]); at--)
            bands.order[at] = bands.order[at - 1];
        bands.order[at] = (uint8_t)i;
    }
    struct band others = {.site = OTHER_SITES};
    for (size_t i = 0; i < sites_count(sites); i++) {
        bands.of_site[all[i].site] = (uint8_t)LESSER(i, bands.count);
        if (i >= bands.count)
            others.peak_bytes += all[i].peak_bytes;
    }
    bands.other_count = used - bands.count;
    if (bands.other_count) {
        bands.order[bands.count] = (uint8_t)bands.count;
        bands.items[bands.count++] = others;
    }
    free(all);
    return bands;
}

const char *band_label(const struct bands *bands, size_t band, const struct sites *sites, struct arena *arena) {
    if (bands->items[band].site == OTHER_SITES)
        return arena_format(arena, "%zu more site%s", bands->other_count, units_plural(bands->other_count));
    return sites_label(sites, bands->items[band].site);
}

struct window window_of_history(const struct profile *profile, const struct device *device) {
    int64_t first_ns = device && device->events.count ? device->events.items[0].time_ns : profile->end_ns;
    int64_t last_ns = profile->end_ns;
    if (profile->spans.count)
        first_ns = LESSER(first_ns, profile->spans.items[0].start_ns);
    if (profile->pauses.count && vec_last(&profile->pauses)->end_ns == profile->end_ns)
        last_ns = vec_last(&profile->pauses)->start_ns;
    first_ns = GREATER(LESSER(first_ns, last_ns), profile->history_start_ns);
    if (device && (device->unknown & UNKNOWN_TIME) && device->events.count)
        last_ns = vec_last(&device->events)->time_ns;
    /* A margin shows the level before the first event and after the last. */
    int64_t margin_ns = GREATER(last_ns - first_ns, 0) / 100 + 1;
    return (struct window){GREATER(first_ns - margin_ns, profile->dropped_entries ? profile->history_start_ns : 0),
                           GREATER(first_ns, last_ns) + margin_ns};
}

struct replay {
    const struct device *device;
    const struct sites *sites;
    const struct bands *bands;
    struct level level;
    struct step now;
};

static void apply(struct replay *replay, const struct event *event) {
    uint64_t before = replay->level.live_bytes;
    level_apply(&replay->level, replay->device, event);
    replay->now.reserved_bytes = replay->level.reserved_bytes;
    if (replay->level.live_bytes == before)
        return;
    site_id site = replay->sites->of_stack[replay->device->blocks.items[event->subject].stack];
    replay->now.bytes[replay->bands->of_site[site]] += replay->level.live_bytes - before;
}

static void add_step(struct steps *steps, struct step step, double x) {
    step.x = x;
    if (steps->count && vec_last(steps)->x >= x)
        steps->count--;
    if (!steps->count || memcmp(vec_last(steps)->bytes, step.bytes, sizeof step.bytes) != 0 ||
        vec_last(steps)->reserved_bytes != step.reserved_bytes)
        vec_push(steps, step);
}

struct steps timeline_steps(const struct device *device, const struct sites *sites, const struct bands *bands,
                            struct window window, size_t columns) {
    struct replay replay = {device, sites, bands, level_at_start(device), {0}};
    replay.now.reserved_bytes = replay.level.reserved_bytes;
    vec_each (block, &device->blocks)
        if (block->alloc_event == NO_EVENT)
            replay.now.bytes[bands->of_site[sites->of_stack[block->stack]]] += block->size_bytes;
    size_t next = 0;
    for (; next < device->events.count && device->events.items[next].time_ns < window.from_ns; next++)
        apply(&replay, &device->events.items[next]);

    struct steps steps = {.highest_bytes = GREATER(replay.level.live_bytes, replay.level.reserved_bytes)};
    add_step(&steps, replay.now, 0);
    double column_ns = (double)(window.to_ns - window.from_ns) / (double)columns;
    for (size_t column = 0; column < columns; column++) {
        int64_t until_ns =
            column + 1 == columns ? window.to_ns : window.from_ns + (int64_t)(column_ns * (double)(column + 1));
        struct step fullest = replay.now;
        struct level highest = replay.level;
        size_t first = next;
        for (; next < device->events.count && device->events.items[next].time_ns <= until_ns; next++) {
            apply(&replay, &device->events.items[next]);
            if (replay.level.live_bytes > highest.live_bytes) {
                highest.live_bytes = replay.level.live_bytes;
                fullest = replay.now;
            }
            highest.reserved_bytes = GREATER(highest.reserved_bytes, replay.level.reserved_bytes);
        }
        if (next == first)
            continue;
        fullest.reserved_bytes = highest.reserved_bytes;
        steps.highest_bytes = GREATER(steps.highest_bytes, GREATER(highest.live_bytes, highest.reserved_bytes));
        add_step(&steps, fullest, (double)column / (double)columns);
        add_step(&steps, replay.now, (double)(column + 1) / (double)columns);
    }
    return steps;
}
