/* Sites that hold more and more. A site's floor is the least that it held in a stretch, which temporaries do not move.
 */
#include "analysis/findings/finding.h"
#include "analysis/training/steps.h"
#include "base/numbers.h"
#include "profile/history.h"

#define LEAST_LEAK (256 * KIB)
enum { MOST_STRETCHES = 8 };

struct holding {
    uint64_t bytes, blocks;
};

struct trend {
    struct holding now, floors[MOST_STRETCHES];
    uint64_t first_bytes, last_bytes; /* at the start of the first stretch, and the end of the last */
};

/* Never down, up in most stretches, and still going up in the last. */
static bool keeps_rising(const struct holding *floors, size_t count, bool counts_blocks) {
    size_t rises = 0;
    bool rose = false;
    for (size_t i = 1; i < count; i++) {
        if (floors[i].bytes < floors[i - 1].bytes)
            return false;
        rose = floors[i].bytes > floors[i - 1].bytes && (!counts_blocks || floors[i].blocks > floors[i - 1].blocks);
        if (rose)
            rises++;
    }
    return rose && 4 * rises >= 3 * (count - 1);
}

static void follow_event(const struct subject *subject, struct trend *trends, const struct event *event,
                         size_t stretch) {
    if (event->kind != EVENT_ALLOC && event->kind != EVENT_FREE)
        return;
    const struct block *block = &subject->device->blocks.items[event->subject];
    struct trend *trend = &trends[subject->sites->of_stack[block->stack]];
    if (event->kind == EVENT_ALLOC) {
        trend->now.bytes += block->size_bytes;
        trend->now.blocks++;
    } else {
        trend->now.bytes -= block->size_bytes;
        trend->now.blocks--;
    }
    if (trend->now.bytes < trend->floors[stretch].bytes)
        trend->floors[stretch] = trend->now;
}

/* Gives the number of stretches. The first step is warm-up, and the last has no known end, so both are left out. */
static size_t follow_steps(const struct subject *subject, struct step_starts steps, struct trend *trends) {
    size_t whole = steps.count - 2, count = LESSER(whole, MOST_STRETCHES), at = steps.items[1];
    vec_each (block, &subject->device->blocks) {
        struct holding *now = &trends[subject->sites->of_stack[block->stack]].now;
        if (block_is_live(block, at))
            *now = (struct holding){now->bytes + block->size_bytes, now->blocks + 1};
    }
    for (size_t stretch = 0; stretch < count; stretch++) {
        for (struct trend *trend = trends; trend < trends + sites_count(subject->sites); trend++) {
            trend->floors[stretch] = trend->now;
            if (stretch == 0)
                trend->first_bytes = trend->now.bytes;
        }
        for (; at < steps.items[1 + whole * (stretch + 1) / count]; at++)
            follow_event(subject, trends, &subject->device->events.items[at], stretch);
    }
    for (struct trend *trend = trends; trend < trends + sites_count(subject->sites); trend++)
        trend->last_bytes = trend->now.bytes;
    return count;
}

/* The same from the recorder's own series, which cover the whole run. The last bucket may hold the frees at exit. */
static size_t follow_floors(const struct subject *subject, struct trend *trends, double *seconds) {
    const struct device *device = subject->device;
    size_t usable = device->floor_count ? device->floor_count - 1 : 0, width = usable / MOST_STRETCHES;
    if (!width)
        return 0;
    size_t first = usable - 1 - width * (MOST_STRETCHES - 1);
    for (size_t i = 0; i < device->holders.count; i++) {
        struct trend *trend = &trends[subject->sites->of_stack[device->holders.items[i].stack]];
        for (size_t stretch = 0; stretch < MOST_STRETCHES; stretch++)
            trend->floors[stretch].bytes += device->floors.items[i * device->floor_count + first + stretch * width];
        trend->first_bytes = trend->floors[0].bytes;
        trend->last_bytes = trend->floors[MOST_STRETCHES - 1].bytes;
    }
    *seconds = (double)(width * (MOST_STRETCHES - 1)) * (double)device->floor_ns / (double)NS_PER_S;
    return MOST_STRETCHES;
}

/* `periods` is a number of steps or of seconds. */
static struct finding leak_of(const struct subject *subject, site_id site, const struct trend *trend, double periods,
                              bool is_per_step, uint64_t final_bytes) {
    const struct device *device = subject->device;
    struct leak_facts facts = {
        .is_per_step = is_per_step,
        .periods = periods,
        .first_bytes = trend->first_bytes,
        .last_bytes = trend->last_bytes,
        .rate_bytes = GREATER((uint64_t)((double)(trend->last_bytes - trend->first_bytes) / periods), 1),
    };
    uint64_t taken_bytes = GREATER(device->figures.peak_reserved_bytes, device->figures.driver_used_bytes);
    facts.knows_time_left = device->total_bytes > taken_bytes && !device->failures.count;
    if (facts.knows_time_left)
        facts.periods_left = (device->total_bytes - taken_bytes) / facts.rate_bytes;
    return (struct finding){
        .kind = FINDING_LEAK, .site = site, .bytes = GREATER(trend->last_bytes, final_bytes), .leak = facts};
}

bool find_leaks(const struct subject *subject, struct findings *findings) {
    size_t site_count = sites_count(subject->sites);
    struct step_starts steps = steps_find(subject);
    struct trend *by_step = xcalloc(site_count, sizeof *by_step), *by_time = xcalloc(site_count, sizeof *by_time);
    uint64_t *final_bytes = xcalloc(site_count, sizeof *final_bytes);
    vec_each (holder, &subject->device->holders)
        final_bytes[subject_site(subject, holder->stack)] += holder->live_bytes;
    double seconds = 0;
    size_t stretches = steps.count ? follow_steps(subject, steps, by_step) : 0;
    size_t buckets = subject->profile->dropped_entries ? follow_floors(subject, by_time, &seconds) : 0;
    for (site_id site = 0; site < site_count; site++) {
        const struct trend *stepped = &by_step[site], *timed = &by_time[site];
        if (stepped->last_bytes >= LEAST_LEAK && stepped->last_bytes > stepped->first_bytes &&
            keeps_rising(stepped->floors, stretches, true))
            vec_push(findings, leak_of(subject, site, stepped, (double)(steps.count - 2), true, final_bytes[site]));
        else if (timed->last_bytes >= LEAST_LEAK && keeps_rising(timed->floors, buckets, false))
            vec_push(findings, leak_of(subject, site, timed, seconds, false, final_bytes[site]));
    }
    free(final_bytes);
    free(by_step);
    free(by_time);
    return stretches || buckets;
}
