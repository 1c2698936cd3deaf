/* Much more was reserved than was ever in use. */
#include "analysis/findings/finding.h"
#include "analysis/findings/pins.h"
#include "analysis/findings/private_pools.h"
#include "base/numbers.h"

#define LEAST_EXCESS (128 * MIB)
enum { LEAST_EXCESS_PERCENT = 10 };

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

bool find_reserved(const struct subject *subject, struct findings *findings) {
    const struct figures *figures = &subject->device->figures;
    uint64_t excess = figures->peak_reserved_bytes - LESSER(figures->peak_bytes, figures->peak_reserved_bytes);
    if (excess < LEAST_EXCESS || excess < figures->peak_reserved_bytes / 100 * LEAST_EXCESS_PERCENT)
        return true;
    if (!subject->device->events.count || !subject->waste.is_known)
        return false;
    struct finding finding = {.kind = FINDING_RESERVED, .site = NO_SITE, .bytes = excess, .reserved = {0}};
    struct layout layout = layout_after(subject->device, subject->waste.moment);
    const struct usage *total = &subject->waste.total;
    struct private_idle *private_idle = &finding.reserved.private_idle;
    *private_idle = private_idle_in(subject, &layout, 0);
    private_idle->is_the_cause = private_idle->bytes > (total->reserved_bytes - total->used_bytes) / 2;
    /* Each other cause is looked into only if it accounts for a quarter of the excess. */
    if (private_idle->is_the_cause) {
        finding.site = private_pool_site(subject, &layout, private_idle->largest_pool);
    } else if (total->free_segment_bytes >= excess / 4) {
        count_free_segments(&layout, &finding.reserved);
        blame_last_growth(subject, &finding);
    }
    if (total->hole_bytes >= excess / 4)
        find_pins(subject, &layout, &finding);
    layout_free(&layout);
    vec_push(findings, finding);
    return true;
}
