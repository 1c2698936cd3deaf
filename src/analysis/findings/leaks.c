/* Sites that hold more and more. A site's floor is the least that it held in a stretch, which temporaries do not move.
 */
#include "analysis/training/steps.h"
#include "base/numbers.h"
#include "base/units.h"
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
        rises += rose;
    }
    return rose && 4 * rises >= 3 * (count - 1);
}

static void follow_event(struct subject subject, struct trend *trends, const struct event *event, size_t stretch) {
    if (event->kind != EVENT_ALLOC && event->kind != EVENT_FREE)
        return;
    const struct block *block = &subject.device->blocks.items[event->subject];
    struct trend *trend = &trends[subject.sites->of_stack[block->stack]];
    trend->now.bytes += event->kind == EVENT_ALLOC ? block->size_bytes : -block->size_bytes;
    trend->now.blocks += event->kind == EVENT_ALLOC ? 1 : UINT64_MAX;
    if (trend->now.bytes < trend->floors[stretch].bytes)
        trend->floors[stretch] = trend->now;
}

/* The first step is warm-up, and the last has no known end. */
static size_t follow_steps(struct subject subject, struct step_starts steps, struct trend *trends) {
    size_t whole = steps.count - 2, count = LESSER(whole, MOST_STRETCHES), at = steps.items[1];
    vec_each (block, &subject.device->blocks) {
        struct holding *now = &trends[subject.sites->of_stack[block->stack]].now;
        if (block_is_live(block, at))
            *now = (struct holding){now->bytes + block->size_bytes, now->blocks + 1};
    }
    for (size_t stretch = 0; stretch < count; stretch++) {
        for (struct trend *trend = trends; trend < trends + sites_count(subject.sites); trend++) {
            trend->floors[stretch] = trend->now;
            trend->first_bytes = stretch ? trend->first_bytes : trend->now.bytes;
        }
        for (; at < steps.items[1 + whole * (stretch + 1) / count]; at++)
            follow_event(subject, trends, &subject.device->events.items[at], stretch);
    }
    for (struct trend *trend = trends; trend < trends + sites_count(subject.sites); trend++)
        trend->last_bytes = trend->now.bytes;
    return count;
}

/* From the recorder's own series, which cover the whole run. The last bucket may hold the frees at exit. */
static size_t follow_floors(struct subject subject, struct trend *trends, double *seconds) {
    const struct device *device = subject.device;
    size_t usable = device->floor_count ? device->floor_count - 1 : 0, width = usable / MOST_STRETCHES;
    if (!width)
        return 0;
    size_t first = usable - 1 - width * (MOST_STRETCHES - 1);
    for (size_t i = 0; i < device->holders.count; i++) {
        struct trend *trend = &trends[subject.sites->of_stack[device->holders.items[i].stack]];
        for (size_t stretch = 0; stretch < MOST_STRETCHES; stretch++)
            trend->floors[stretch].bytes += device->floors.items[i * device->floor_count + first + stretch * width];
        trend->first_bytes = trend->floors[0].bytes;
        trend->last_bytes = trend->floors[MOST_STRETCHES - 1].bytes;
    }
    *seconds = (double)(width * (MOST_STRETCHES - 1)) * (double)device->floor_ns / (double)NS_PER_S;
    return MOST_STRETCHES;
}

/* `periods` is a number of steps or of seconds. */
static struct finding describe(struct subject subject, site_id site, const struct trend *trend, double periods,
                               bool are_steps) {
    const struct device *device = subject.device;
    const char *label = sites_label(subject.sites, site), *unit = are_steps ? "step" : "second";
    uint64_t rate = GREATER((uint64_t)((double)(trend->last_bytes - trend->first_bytes) / periods), 1);
    struct finding finding = {"leak",
                              arena_format(subject.arena, "%s grows by %s a %s", label, units_bytes(rate).text, unit),
                              "free these blocks in each step; in Python, look for a list or cache that keeps tensors, "
                              "or a loss that is kept without .detach()",
                              .site = label,
                              .bytes = trend->last_bytes,
                              .bytes_per_step = are_steps ? rate : 0};
    uint64_t final_bytes = 0;
    vec_each (holder, &device->holders)
        final_bytes += subject.sites->of_stack[holder->stack] == site ? holder->live_bytes : 0;
    finding.bytes = GREATER(finding.bytes, final_bytes);
    finding_add_evidence(&finding, subject.arena, "It went from %s to %s in %.*f %ss.",
                         units_bytes(trend->first_bytes).text, units_bytes(trend->last_bytes).text, are_steps ? 0 : 2,
                         periods, unit);
    uint64_t taken = GREATER(device->figures.peak_reserved_bytes, device->figures.driver_used_bytes);
    if (device->total_bytes > taken && !device->failures.count) {
        uint64_t left = (device->total_bytes - taken) / rate;
        finding.steps_left = are_steps ? left : 0;
        finding_add_evidence(&finding, subject.arena,
                             "At that rate it alone fills the device's %s in about %s more %s%s.",
                             units_bytes(device->total_bytes).text, units_count(left).text, unit, units_plural(left));
    }
    return finding;
}

bool find_leaks(struct subject subject, struct findings *findings) {
    size_t site_count = sites_count(subject.sites);
    struct step_starts steps = steps_find(subject);
    struct trend *by_step = xcalloc(site_count, sizeof *by_step), *by_time = xcalloc(site_count, sizeof *by_time);
    double seconds = 0;
    size_t stretches = steps.count ? follow_steps(subject, steps, by_step) : 0;
    size_t buckets = subject.profile->dropped_entries ? follow_floors(subject, by_time, &seconds) : 0;
    for (site_id site = 0; site < site_count; site++) {
        const struct trend *stepped = &by_step[site], *timed = &by_time[site];
        if (stepped->last_bytes >= LEAST_LEAK && stepped->last_bytes > stepped->first_bytes &&
            keeps_rising(stepped->floors, stretches, true))
            vec_push(findings, describe(subject, site, stepped, (double)(steps.count - 2), true));
        else if (timed->last_bytes >= LEAST_LEAK && keeps_rising(timed->floors, buckets, false))
            vec_push(findings, describe(subject, site, timed, seconds, false));
    }
    free(by_step);
    free(by_time);
    vec_free(&steps);
    return stretches || buckets;
}
