/* Sites that go to the driver for memory and give it back, again and again. */
#include "analysis/findings/finding.h"
#include "base/numbers.h"
#include "base/text.h"
#include "profile/history.h"
#include "profile/pools.h"

enum { LEAST_CALLS = 100, LEAST_TURNOVER = 10, LEAST_TIME_PERCENT = 1, LEAST_REFILLS = 20, MOST_STEPS_PER_REFILL = 10 };

struct traffic {
    uint64_t calls, driver_ns, bytes, live_blocks, most_blocks;
    bool is_pooled;
    /* Of the segments that this site gave back. */
    uint64_t refills, released_bytes;
    enum pool_owner owner;
    bool refills_itself; /* the call that gave them back went on to take one, as an allocator does that is short */
};

static void follow_blocks(const struct subject *subject, struct traffic *of_site) {
    const struct device *device = subject->device;
    bool has_plain_blocks = false;
    vec_each (block, &device->blocks) {
        struct traffic *traffic = &of_site[subject_site(subject, block->stack)];
        if (block->flags & MEMORY_PLAIN)
            has_plain_blocks = true;
        else
            traffic->is_pooled = true;
        if (block_is_live(block, 0))
            traffic->live_blocks++;
        traffic->most_blocks = traffic->live_blocks;
    }
    /* The counts matter only where a site has no pool. */
    if (!has_plain_blocks)
        return;
    vec_each (event, &device->events) {
        if (event->kind != EVENT_ALLOC && event->kind != EVENT_FREE)
            continue;
        struct traffic *traffic = &of_site[subject_site(subject, device->blocks.items[event->subject].stack)];
        if (event->kind == EVENT_ALLOC)
            traffic->live_blocks++;
        else
            traffic->live_blocks--;
        traffic->most_blocks = GREATER(traffic->most_blocks, traffic->live_blocks);
    }
}

/* A refill is a segment that is taken after one or more were given back. It counts against the last to give one. */
static void follow_segments(const struct subject *subject, struct traffic *of_site) {
    const struct device *device = subject->device;
    struct traffic *emptier = NULL;
    stack_id emptier_stack = 0;
    vec_each (event, &device->events) {
        if (event->kind == EVENT_SEGMENT_ALLOC && emptier) {
            emptier->refills++;
            emptier->refills_itself = event->stack == emptier_stack;
            emptier = NULL;
        }
        const struct segment *freed =
            event->kind == EVENT_SEGMENT_FREE ? &device->segments.items[event->subject] : NULL;
        if (freed && !(freed->flags & MEMORY_SAMPLED)) {
            emptier = &of_site[subject_site(subject, event->stack)];
            emptier_stack = event->stack;
            emptier->released_bytes += freed->size_bytes;
            emptier->owner = pool_of_segment(device, freed)->owner;
        }
    }
}

/* Our own recordings count refills for the whole run, and those figures replace the history's. */
static void take_recorded_refills(const struct subject *subject, struct traffic *of_site) {
    bool *is_taken = xcalloc(sites_count(subject->sites), sizeof *is_taken);
    vec_each (holder, &subject->device->holders) {
        if (!holder->refills)
            continue;
        site_id site = subject_site(subject, holder->stack);
        struct traffic *traffic = &of_site[site];
        if (!is_taken[site]) {
            is_taken[site] = true;
            traffic->refills = 0;
            traffic->released_bytes = 0;
        }
        traffic->refills += holder->refills;
        traffic->released_bytes += holder->released_bytes;
        if (holder->driver_calls)
            traffic->refills_itself = true;
        if (!traffic->owner && subject->framework)
            traffic->owner = subject->framework->owner;
    }
    free(is_taken);
}

/* Gives the whole run's time in the driver. */
static uint64_t add_whole_run(const struct subject *subject, struct traffic *of_site) {
    uint64_t driver_ns = 0;
    vec_each (holder, &subject->device->holders) {
        struct traffic *traffic = &of_site[subject_site(subject, holder->stack)];
        traffic->calls += holder->driver_calls;
        traffic->driver_ns += holder->driver_ns;
        traffic->bytes += holder->allocated_bytes;
        traffic->most_blocks = GREATER(traffic->most_blocks, holder->peak_blocks);
        if (holder->allocs != holder->driver_calls)
            traffic->is_pooled = true;
        driver_ns += holder->driver_ns;
    }
    return driver_ns;
}

static bool churns_blocks(const struct subject *subject, const struct traffic *traffic) {
    return !traffic->is_pooled && traffic->calls >= LEAST_CALLS &&
           traffic->calls >= LEAST_TURNOVER * traffic->most_blocks &&
           traffic->driver_ns > (uint64_t)subject->profile->end_ns / 100 * LEAST_TIME_PERCENT;
}

static bool churns_segments(const struct subject *subject, const struct traffic *traffic) {
    /* An allocator that ran short until it failed is the subject of that finding. */
    if (traffic->refills_itself && subject->device->failures.count)
        return false;
    /* Emptying the cache between epochs is no trouble, however many there are. */
    return traffic->refills >= GREATER(LEAST_REFILLS, subject->steps.count / MOST_STEPS_PER_REFILL);
}

static enum refill_cause refill_cause_of(const struct subject *subject, const struct traffic *traffic) {
    if (!traffic->refills_itself)
        return REFILL_ASKED_FOR;
    /* In PyTorch's own snapshots, a segment that is given back may bear the stack that took it. */
    bool is_own_recording = profile_is_recording(subject->profile);
    return is_own_recording ? REFILL_FOR_ROOM : REFILL_UNEXPLAINED;
}

bool find_churn(const struct subject *subject, struct findings *findings) {
    struct traffic *of_site = xcalloc(sites_count(subject->sites), sizeof *of_site);
    follow_blocks(subject, of_site);
    follow_segments(subject, of_site);
    take_recorded_refills(subject, of_site);
    uint64_t all_driver_ns = add_whole_run(subject, of_site);
    for (site_id site = 0; site < sites_count(subject->sites); site++) {
        const struct traffic *traffic = &of_site[site];
        struct finding finding = {.kind = FINDING_CHURN, .site = site};
        if (churns_segments(subject, traffic)) {
            finding.bytes = traffic->released_bytes / traffic->refills;
            finding.churn = (struct churn_facts){.is_of_segments = true,
                                                 .cause = refill_cause_of(subject, traffic),
                                                 .owner = framework_of_owner(traffic->owner),
                                                 .times = traffic->refills,
                                                 .driver_ns = all_driver_ns};
            vec_push(findings, finding);
        } else if (churns_blocks(subject, traffic)) {
            finding.bytes = traffic->bytes / traffic->calls;
            finding.churn = (struct churn_facts){.times = traffic->calls, .driver_ns = traffic->driver_ns};
            vec_push(findings, finding);
        }
    }
    free(of_site);
    return !(subject->device->unknown & UNKNOWN_HISTORY);
}
