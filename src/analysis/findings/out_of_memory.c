/* Why the last allocation that failed did so. */
#include "analysis/findings/finding.h"
#include "analysis/findings/pins.h"
#include "analysis/findings/private_pools.h"
#include "analysis/usage/peak.h"
#include "base/numbers.h"
#include "profile/pools.h"

/* More than a context and its loaded code usually take. */
#define USUAL_OVERHEAD (768 * MIB)

static uint64_t largest_hole(const struct layout *layout, const struct laid_segment *laid) {
    uint64_t largest_bytes = 0, end = 0;
    for (size_t i = 0; i < laid->block_count; i++) {
        const struct laid_block *block = &layout->blocks.items[laid->first_block + i];
        if (block->offset > end)
            largest_bytes = GREATER(largest_bytes, block->offset - end);
        end = block->offset + block->held_bytes;
    }
    if (laid->segment.size_bytes > end)
        largest_bytes = GREATER(largest_bytes, laid->segment.size_bytes - end);
    return largest_bytes;
}

static void measure_room(const struct subject *subject, const struct layout *layout,
                         struct out_of_memory_facts *facts) {
    const struct failure *failure = facts->failure;
    vec_each (laid, &layout->segments) {
        facts->idle_bytes += segment_idle_bytes(laid);
        facts->largest_hole_bytes = GREATER(facts->largest_hole_bytes, largest_hole(layout, laid));
        if ((laid->segment.flags & MEMORY_SAMPLED) && segment_idle_bytes(laid))
            facts->layout_is_sampled = true;
        if (subject->framework && pool_of_segment(subject->device, &laid->segment)->owner == OWNER_NO_FRAMEWORK)
            facts->bypassing_bytes += laid->segment.size_bytes - segment_idle_bytes(laid);
    }
    facts->total_bytes = failure->total_bytes ? failure->total_bytes : subject->device->total_bytes;
    uint64_t accounted_bytes = failure->reserved_bytes + failure->free_bytes;
    if (failure->has_free_bytes && facts->total_bytes > accounted_bytes)
        facts->others_bytes = facts->total_bytes - accounted_bytes;
}

static enum failure_verdict judge(const struct out_of_memory_facts *facts) {
    const struct failure *failure = facts->failure;
    uint64_t size = failure->size_bytes;
    uint64_t available = facts->idle_bytes + failure->free_bytes;
    uint64_t outside = facts->others_bytes + facts->bypassing_bytes;
    if (!size || size <= failure->free_bytes)
        return VERDICT_UNKNOWN;
    if (size <= available)
        return VERDICT_FRAGMENTED;
    if (size <= available + outside && outside > GREATER(USUAL_OVERHEAD, facts->total_bytes / 10))
        return VERDICT_OUTSIDE;
    bool seems_to_have_room =
        !failure->has_free_bytes &&
        facts->total_bytes > failure->reserved_bytes + failure->free_bytes + size + USUAL_OVERHEAD;
    return seems_to_have_room ? VERDICT_UNKNOWN : VERDICT_FULL;
}

/* Private pools are the cause if the request would have had room with their unused bytes, and either they are most of
 * what was unused, or the rest would not have done. */
static void weigh_private_pools(const struct subject *subject, const struct layout *layout,
                                struct out_of_memory_facts *facts) {
    struct private_idle *idle = &facts->private_idle;
    *idle = private_idle_in(subject, layout, facts->failure->stream);
    if (facts->verdict != VERDICT_FRAGMENTED)
        return;
    uint64_t other_idle_bytes = facts->idle_bytes - idle->bytes;
    idle->is_the_cause =
        idle->bytes > other_idle_bytes || facts->failure->size_bytes > other_idle_bytes + facts->failure->free_bytes;
}

static struct top_sites top_holders(const struct subject *subject, const struct layout *layout) {
    struct shares stacks = {arena_array(subject->arena, struct share, layout->blocks.count + 1)};
    vec_each (laid, &layout->blocks) {
        const struct block *block = laid->block;
        stacks.items[stacks.count++] =
            (struct share){.id = block->stack, .stack = block->stack, .bytes = block->size_bytes, .blocks = 1};
    }
    struct shares sites = shares_by_site(stacks, subject->sites, subject->arena);
    struct top_sites top = {.count = LESSER(sites.count, MOST_NAMED)};
    for (size_t i = 0; i < top.count; i++)
        top.items[i] = (struct site_bytes){sites.items[i].id, sites.items[i].bytes};
    return top;
}

static void assign_blame(const struct subject *subject, const struct layout *layout, struct finding *finding) {
    struct out_of_memory_facts *facts = &finding->out_of_memory;
    if (facts->private_idle.is_the_cause) {
        finding->bytes = facts->private_idle.bytes;
        finding->site = private_pool_site(subject, layout, facts->private_idle.largest_pool);
        return;
    }
    if (facts->verdict == VERDICT_FRAGMENTED) {
        facts->pins = pins_in(subject, layout);
        finding->bytes = facts->idle_bytes;
        finding->site = facts->pins.count ? facts->pins.items[0].site : NO_SITE;
        return;
    }
    facts->holders = top_holders(subject, layout);
    finding->site = facts->holders.count ? facts->holders.items[0].site : NO_SITE;
    if (facts->verdict == VERDICT_OUTSIDE) {
        finding->bytes = facts->others_bytes + facts->bypassing_bytes;
        return;
    }
    finding->bytes = facts->failure->size_bytes;
    if (facts->failure->size_bytes > facts->failure->live_bytes || !facts->holders.count)
        finding->site = subject_site(subject, facts->failure->stack);
}

bool find_out_of_memory(const struct subject *subject, struct findings *findings) {
    const struct device *device = subject->device;
    if (!device->failures.count)
        return true;
    struct finding finding = {.kind = FINDING_OUT_OF_MEMORY, .out_of_memory.failure = vec_last(&device->failures)};
    struct layout layout = layout_at_failure(device, finding.out_of_memory.failure);
    measure_room(subject, &layout, &finding.out_of_memory);
    finding.out_of_memory.verdict = judge(&finding.out_of_memory);
    weigh_private_pools(subject, &layout, &finding.out_of_memory);
    assign_blame(subject, &layout, &finding);
    layout_free(&layout);
    vec_push(findings, finding);
    return true;
}
