/* Much more was reserved than was ever in use. Every caching allocator keeps something spare, and more where sizes
 * vary, so an excess is a finding only if it dwarfs what was used, or has a cause that the program can remove. */
#include <math.h>

#include "analysis/findings/finding.h"
#include "analysis/findings/pins.h"
#include "analysis/findings/private_pools.h"
#include "base/numbers.h"
#include "profile/coverage.h"
#include "profile/history.h"

#define LEAST_EXCESS (128 * MIB)
/* Free segments of one size are ordinary, until there are very many, and they hold as much as a small GPU does. */
#define LEAST_STRANDED (4 * GIB)
enum {
    LEAST_STRANDED_SEGMENTS = 100,
    LEAST_EXCESS_PERCENT = 10,
    /* Each batch that is longer than all before it may leave a peak's worth of segments behind. Of n batches in random
     * order about ln(n) are, so a framework's cache ordinarily leaves that many peaks unused, or in any case this many.
     */
    ORDINARY_CACHE_FACTOR = 4,
    /* For the same reason, a stack that has left this many sizes behind asks for more every time, and not by chance. */
    LEAST_OUTGROWN_SIZES = 20,
    /* A segment counts as pinned if it is this many times as large as its blocks. */
    PINNED_FACTOR = 16,
};

struct excess {
    uint64_t bytes, peak_bytes;
};

/* A cache that was filled before the program reset its peak was in use then, which only the outline still shows. */
static struct excess excess_of(const struct device *device) {
    uint64_t peak_bytes = device->figures.peak_bytes, reserved_bytes = device->figures.peak_reserved_bytes;
    vec_each (bucket, &device->outline)
        peak_bytes = GREATER(peak_bytes, bucket->highest_bytes);
    return (struct excess){.bytes = reserved_bytes - LESSER(peak_bytes, reserved_bytes), .peak_bytes = peak_bytes};
}

/* Whether it is much beside what the program used, or beside the device. */
static bool matters(const struct device *device, struct excess excess, uint64_t bytes) {
    uint64_t device_bytes = GREATER(device->total_bytes, device->figures.peak_reserved_bytes);
    return bytes >= LEAST_EXCESS &&
           (bytes >= excess.peak_bytes / 2 || bytes >= device_bytes / 100 * LEAST_EXCESS_PERCENT);
}

static bool dwarfs_use(const struct subject *subject, struct excess excess) {
    double ordinary_factor = 1;
    if (subject->framework)
        ordinary_factor = fmax(ORDINARY_CACHE_FACTOR, log((double)subject->steps.count + 1));
    return (double)excess.bytes >= ordinary_factor * (double)excess.peak_bytes;
}

/* The finding of an out-of-memory error says what lay unused then, and a run that it ended needs no other. */
static bool failure_tells_it(const struct subject *subject, struct excess excess) {
    const struct device *device = subject->device;
    if (!device->failures.count)
        return false;
    const struct failure *last = vec_last(&device->failures);
    return coverage_ends_at_failure(subject->profile, device) ||
           last->reserved_bytes >= last->live_bytes + excess.bytes / 2;
}

/* A region or a late trace may begin with a cache that was in use before it. Our own figures cover a wrapped ring. */
static bool may_be_inherited(const struct subject *subject, struct excess excess) {
    const struct profile *profile = subject->profile;
    if (profile->dropped_entries || (profile->has_window && !profile->is_cut_to_window))
        return false;
    struct level start = level_at_start(subject->device);
    return start.reserved_bytes >= excess.peak_bytes + excess.bytes / 2;
}

/* Of the sizes of wholly free segments, the one that holds the most in all. */
static void count_free_segments(const struct layout *layout, struct reserved_facts *facts) {
    struct map counts = {0};
    vec_each (laid, &layout->segments) {
        if (laid->block_count)
            continue;
        uint64_t size_bytes = laid->segment.size_bytes, count = map_get(&counts, size_bytes) + 1;
        map_put(&counts, size_bytes, count);
        if (count * size_bytes > facts->free_segment_count * facts->free_segment_bytes) {
            facts->free_segment_bytes = size_bytes;
            facts->free_segment_count = count;
        }
    }
    map_free(&counts);
}

/* Blames the last request that made the allocator grow, if the free segments were too small for it. */
static void blame_last_growth(const struct subject *subject, struct finding *finding) {
    const struct device *device = subject->device;
    size_t after = subject->waste.moment;
    while (after && device->events.items[after - 1].kind != EVENT_SEGMENT_ALLOC)
        after--;
    if (!after)
        return;
    const struct event *growth = &device->events.items[after - 1];
    uint64_t grown_bytes = device->segments.items[growth->subject].size_bytes;
    if (grown_bytes <= finding->reserved.free_segment_bytes)
        return;
    /* The block that needed the segment comes next, and its stack is the better one. */
    bool has_request = after < device->events.count && growth[1].kind == EVENT_ALLOC;
    finding->site = subject_site(subject, has_request ? growth[1].stack : growth->stack);
    finding->reserved.grown_bytes = grown_bytes;
}

static void find_pins(const struct subject *subject, const struct layout *layout, struct finding *finding) {
    const struct device *device = subject->device;
    struct reserved_facts *facts = &finding->reserved;
    facts->pins = pins_in(subject, layout);
    if (!facts->pins.count)
        return;
    if (finding->site == NO_SITE)
        finding->site = facts->pins.items[0].site;
    if (subject->waste.moment < device->events.count && device->figures.live_blocks) {
        struct layout at_end = layout_after(device, device->events.count);
        facts->pins_at_end = pins_in(subject, &at_end);
        layout_free(&at_end);
    }
}

static uint64_t pinned_idle_bytes(const struct layout *layout) {
    uint64_t bytes = 0;
    vec_each (laid, &layout->segments)
        if (segment_is_pinned(laid) && laid->held_bytes <= laid->segment.size_bytes / PINNED_FACTOR)
            bytes += segment_idle_bytes(laid);
    return bytes;
}

/* What lies unused in the segments of stacks whose requests keep growing. */
static uint64_t outgrown_bytes(const struct layout *layout) {
    struct map seen = {0}, sizes_of_stack = {0};
    vec_each (laid, &layout->segments) {
        stack_id stack = laid->segment.stack;
        uint64_t key = hash_step(hash_step(1, stack), laid->segment.size_bytes);
        if (stack && !map_get(&seen, key)) {
            map_put(&seen, key, 1);
            map_put(&sizes_of_stack, stack, map_get(&sizes_of_stack, stack) + 1);
        }
    }
    uint64_t bytes = 0;
    vec_each (laid, &layout->segments)
        if (map_get(&sizes_of_stack, laid->segment.stack) >= LEAST_OUTGROWN_SIZES)
            bytes += segment_idle_bytes(laid);
    map_free(&seen);
    map_free(&sizes_of_stack);
    return bytes;
}

/* What lies unused on streams other than the busiest, which cannot have it. */
static uint64_t other_streams_idle_bytes(const struct waste *waste) {
    const struct usage *busiest = waste->items;
    vec_each (usage, waste)
        if (usage->used_bytes > busiest->used_bytes)
            busiest = usage;
    uint64_t bytes = 0;
    vec_each (usage, waste)
        if (usage->stream != busiest->stream)
            bytes += usage->free_segment_bytes + usage->hole_bytes;
    return bytes;
}

/* How much of the excess some idle bytes account for. A wrapped ring may have kept only moments at which less was in
 * use than at the peak, and then that much of what is idle is needed at other times. */
static uint64_t part_of_excess(const struct subject *subject, struct excess excess, uint64_t idle_bytes) {
    if (coverage_lacks_history(subject->profile)) {
        uint64_t live_bytes = subject->waste.total.used_bytes + subject->waste.total.waiting_bytes;
        idle_bytes -= LESSER(idle_bytes, excess.peak_bytes - LESSER(excess.peak_bytes, live_bytes));
    }
    return LESSER(idle_bytes, excess.bytes);
}

/* False if the excess is that of an ordinary cache. */
static bool find_cause(const struct subject *subject, const struct layout *layout, struct excess excess,
                       struct reserved_facts *facts) {
    const struct device *device = subject->device;
    uint64_t private_bytes = part_of_excess(subject, excess, facts->private_idle.bytes);
    uint64_t stream_bytes = part_of_excess(subject, excess, other_streams_idle_bytes(&subject->waste));
    uint64_t pinned_bytes = part_of_excess(subject, excess, pinned_idle_bytes(layout));
    uint64_t stranded_bytes = part_of_excess(subject, excess, facts->free_segment_bytes * facts->free_segment_count);
    bool is_stranded = stranded_bytes >= LEAST_STRANDED && facts->free_segment_count >= LEAST_STRANDED_SEGMENTS;
    uint64_t outgrown = part_of_excess(subject, excess, outgrown_bytes(layout));
    uint64_t most_bytes = excess.bytes / 2;
    bool is_outgrown = outgrown > most_bytes && matters(device, excess, outgrown);
    if (private_bytes > most_bytes && matters(device, excess, private_bytes))
        facts->cause = RESERVED_BY_PRIVATE_POOL;
    else if (stream_bytes > most_bytes && stream_bytes >= GREATER(LEAST_EXCESS, excess.peak_bytes / 2))
        facts->cause = RESERVED_BY_STREAMS;
    else if (pinned_bytes > most_bytes && matters(device, excess, pinned_bytes))
        facts->cause = RESERVED_BY_PINS;
    else if (dwarfs_use(subject, excess) || is_outgrown || is_stranded)
        facts->cause = RESERVED_BY_CACHE;
    else
        return false;
    return true;
}

/* False if the excess is that of an ordinary cache. */
static bool explain(const struct subject *subject, struct excess excess, struct finding *finding) {
    struct reserved_facts *facts = &finding->reserved;
    const struct usage *total = &subject->waste.total;
    struct layout layout = layout_after(subject->device, subject->waste.moment);
    facts->knows_layout = true;
    facts->private_idle = private_idle_in(subject, &layout, 0);
    /* Free segments and holes are looked into only if they account for a quarter of the excess. */
    if (total->free_segment_bytes >= excess.bytes / 4)
        count_free_segments(&layout, facts);
    bool has_cause = find_cause(subject, &layout, excess, facts);
    if (has_cause && facts->cause == RESERVED_BY_PRIVATE_POOL) {
        facts->private_idle.is_the_cause = true;
        finding->site = private_pool_site(subject, &layout, facts->private_idle.largest_pool);
    } else if (has_cause && facts->cause == RESERVED_BY_CACHE && facts->free_segment_count) {
        blame_last_growth(subject, finding);
    }
    if (has_cause && total->hole_bytes >= excess.bytes / 4)
        find_pins(subject, &layout, finding);
    layout_free(&layout);
    return has_cause;
}

/* Each stack's calls to the driver are counted for the whole run. */
static void blame_most_segments(const struct subject *subject, struct finding *finding) {
    uint64_t *calls = xcalloc(sites_count(subject->sites), sizeof *calls);
    vec_each (holder, &subject->device->holders) {
        site_id site = subject_site(subject, holder->stack);
        calls[site] += holder->driver_calls;
        if (calls[site] > finding->reserved.segments_taken) {
            finding->reserved.segments_taken = calls[site];
            finding->site = site;
        }
    }
    free(calls);
}

bool find_reserved(const struct subject *subject, struct findings *findings) {
    const struct device *device = subject->device;
    struct excess excess = excess_of(device);
    bool is_small =
        excess.bytes < GREATER(LEAST_EXCESS, device->figures.peak_reserved_bytes / 100 * LEAST_EXCESS_PERCENT);
    if (is_small || (device->unknown & UNKNOWN_RESERVED) || failure_tells_it(subject, excess))
        return true;
    bool is_negligible = !matters(device, excess, excess.bytes);
    if ((device->unknown & UNKNOWN_HISTORY) || may_be_inherited(subject, excess))
        return is_negligible;

    struct finding finding = {.kind = FINDING_RESERVED, .site = NO_SITE, .bytes = excess.bytes, .reserved = {0}};
    bool knows_layout = device->events.count && subject->waste.is_known;
    bool is_found = knows_layout ? explain(subject, excess, &finding) : dwarfs_use(subject, excess);
    if (!is_found)
        return is_negligible || (knows_layout && !coverage_lacks_history(subject->profile));
    if (finding.site == NO_SITE && finding.reserved.cause == RESERVED_BY_CACHE)
        blame_most_segments(subject, &finding);
    vec_push(findings, finding);
    return true;
}
