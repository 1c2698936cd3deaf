#include "analysis/replay/allocator.h"

#define LEAST_BLOCK UINT64_C(512)
#define LEAST_OWN_SEGMENT (10 * MIB)
#define OWN_SEGMENT_STEP (2 * MIB)
#define ENDLESS_RANGE (2 * ALLOCATOR_MOST_REQUEST)
#define INVENTED_BASE (UINT64_C(1) << 60)

/* A request, as the allocator sees it. */
struct need {
    struct bin *bin;
    uint64_t block_bytes, segment_bytes;
    bool is_expandable;
};

uint64_t allocator_block_bytes(const struct allocator_settings *settings, uint64_t asked_bytes) {
    uint64_t divisions = settings->divisions[allocator_size_class(asked_bytes)];
    if (divisions < 2 || asked_bytes <= LEAST_BLOCK * divisions)
        return round_up(GREATER(asked_bytes, 1), LEAST_BLOCK);
    uint64_t power_of_two_below = UINT64_C(1) << (63 - __builtin_clzll(asked_bytes));
    return round_up(asked_bytes, power_of_two_below / divisions);
}

uint64_t allocator_page_bytes(const struct allocator_settings *settings, bool is_small) {
    return is_small ? ALLOCATOR_SMALL_SEGMENT : allocator_large_segment_bytes(settings);
}

static uint64_t segment_for_block(const struct allocator_settings *settings, uint64_t block_bytes) {
    if (block_bytes >= LEAST_OWN_SEGMENT)
        return round_up(block_bytes, OWN_SEGMENT_STEP);
    return allocator_page_bytes(settings, block_bytes <= ALLOCATOR_MOST_SMALL_BLOCK);
}

uint64_t allocator_segment_bytes(const struct allocator_settings *settings, uint64_t asked_bytes) {
    return segment_for_block(settings, allocator_block_bytes(settings, asked_bytes));
}

uint64_t allocator_range_bytes(const struct allocator *allocator, bool is_small) {
    uint64_t range_bytes = allocator->room.range_bytes;
    if (!range_bytes || range_bytes > ENDLESS_RANGE)
        range_bytes = ENDLESS_RANGE;
    return round_up(range_bytes, allocator_page_bytes(&allocator->settings, is_small));
}

bool allocator_is_worth_a_hole(const struct bin *bin, bool is_expandable, uint64_t size_bytes) {
    if (bin->pool && bin->pool->never_splits)
        return false;
    if (bin->is_small || is_expandable)
        return size_bytes >= LEAST_BLOCK;
    return size_bytes > ALLOCATOR_MOST_SMALL_BLOCK;
}

/* Whether the driver gives this much more. The caller then takes it. */
static bool driver_gives(struct allocator *allocator, uint64_t size_bytes) {
    uint64_t reserved_bytes = allocator->heap.reserved_bytes + allocator->outside_bytes + size_bytes;
    if (allocator->room.capacity_bytes && reserved_bytes > allocator->room.capacity_bytes)
        return false;
    allocator->peak_reserved_bytes = GREATER(allocator->peak_reserved_bytes, reserved_bytes);
    return true;
}

bool allocator_take_outside(struct allocator *allocator, uint64_t size_bytes) {
    if (size_bytes > ALLOCATOR_MOST_REQUEST || !driver_gives(allocator, size_bytes))
        return false;
    allocator->outside_bytes += size_bytes;
    return true;
}

static uint64_t new_address(struct allocator *allocator, uint64_t size_bytes) {
    uint64_t invented = INVENTED_BASE + allocator->invented_bytes;
    allocator->invented_bytes += size_bytes;
    return allocator->next_address ? allocator->next_address : invented;
}

static bool is_oversize(const struct allocator *allocator, uint64_t size_bytes) {
    return allocator->settings.max_split_bytes && size_bytes >= allocator->settings.max_split_bytes;
}

static uint64_t room_to_grow(const struct chunk *hole) {
    bool is_before_gap = hole->after && hole->after->state == CHUNK_GAP;
    return hole->size_bytes + (is_before_gap ? hole->after->size_bytes : 0);
}

static struct chunk *best_hole(const struct allocator *allocator, const struct need *need) {
    struct chunk *best = chunk_set_first_fit(&need->bin->holes, need->block_bytes);
    /* Expandable segments that are left from before the program turned them off are not used. */
    while (best && best->page_bytes && !need->is_expandable)
        best = chunk_set_after(&need->bin->holes, best);
    if (!best)
        return NULL;
    /* An expandable hole counts as large as it could grow, so a larger one that cannot grow may be the better fit. Each
     * step passes a gap that is a page shorter than the last, so the steps are few beside the pages. */
    while (best->page_bytes) {
        struct chunk *next = chunk_set_after(&need->bin->holes, best);
        if (!next || room_to_grow(next) >= room_to_grow(best))
            break;
        best = next;
    }
    /* An oversize hole goes only to an oversize request that nearly fills it. */
    if (!is_oversize(allocator, need->block_bytes))
        return is_oversize(allocator, best->size_bytes) ? NULL : best;
    uint64_t spare_bytes = best->size_bytes - need->block_bytes;
    return spare_bytes < allocator_max_rounding_bytes(&allocator->settings) ? best : NULL;
}

static struct chunk *start_expandable_segment(struct allocator *allocator, const struct need *need) {
    uint64_t page_bytes = allocator_page_bytes(&allocator->settings, need->bin->is_small);
    uint64_t range_bytes = allocator_range_bytes(allocator, need->bin->is_small);
    uint64_t mapped_bytes = round_up(need->block_bytes, page_bytes);
    if (mapped_bytes > range_bytes || !driver_gives(allocator, mapped_bytes))
        return NULL;
    uint64_t address = new_address(allocator, range_bytes);
    struct chunk *gap = heap_add_range(&allocator->heap, need->bin, address, range_bytes, page_bytes);
    return heap_map(&allocator->heap, gap, 0, mapped_bytes);
}

/* Maps pages until there is a hole that is large enough. Those that were mapped before a refusal stay. */
static struct chunk *expand(struct allocator *allocator, const struct need *need) {
    struct chunk *start = heap_place_to_expand(need->bin, need->block_bytes);
    if (!start)
        return start_expandable_segment(allocator, need);
    while (start->state == CHUNK_GAP || start->size_bytes < need->block_bytes) {
        struct chunk *gap = start;
        uint64_t lacking_bytes = need->block_bytes;
        if (start->state == CHUNK_HOLE) {
            gap = start->after;
            lacking_bytes -= start->size_bytes;
        }
        uint64_t mapped_bytes = LESSER(round_up(lacking_bytes, gap->page_bytes), gap->size_bytes);
        if (!driver_gives(allocator, mapped_bytes))
            return NULL;
        start = heap_map(&allocator->heap, gap, 0, mapped_bytes);
    }
    return start;
}

static struct chunk *grow(struct allocator *allocator, const struct need *need) {
    uint64_t limit_bytes = allocator->room.limit_bytes;
    if (limit_bytes && allocator->heap.reserved_bytes + need->segment_bytes > limit_bytes)
        return NULL;
    if (need->is_expandable)
        return expand(allocator, need);
    if (!driver_gives(allocator, need->segment_bytes))
        return NULL;
    uint64_t address = new_address(allocator, need->segment_bytes);
    return heap_add_segment(&allocator->heap, need->bin, address, need->segment_bytes);
}

/* Each round gives back every free segment that has been so for the average time or longer. */
static void collect_garbage(struct allocator *allocator) {
    struct heap *heap = &allocator->heap;
    while (heap->garbage_count && heap->reserved_bytes > allocator->room.collect_above_bytes) {
        uint64_t average_since = heap->garbage_idle_since_sum / heap->garbage_count;
        while (heap->garbage_count && TAILQ_FIRST(&heap->garbage)->idle_since <= average_since)
            heap_release(heap, TAILQ_FIRST(&heap->garbage));
    }
}

/* With max_split_size_mb, oversize holes go first: one that is large enough, or else several, from the largest. A
 * private pool gives up its own in this way even while it lives. */
static bool release_oversize(struct allocator *allocator, const struct need *need) {
    if (!allocator->settings.max_split_bytes || need->is_expandable)
        return false;
    struct heap *heap = &allocator->heap;
    const struct chunk_set *holes = &need->bin->holes;
    struct chunk key = {.size_bytes = GREATER(need->block_bytes, allocator->settings.max_split_bytes)};
    uint64_t reserved_before = heap->reserved_bytes;
    struct chunk *hole = chunk_set_from(holes, &key);
    if (!hole)
        hole = chunk_set_before(holes, &key);
    while (hole && hole->idle_list && is_oversize(allocator, hole->size_bytes)) {
        heap_release(heap, hole);
        if (reserved_before - heap->reserved_bytes >= key.size_bytes)
            return true;
        hole = chunk_set_before(holes, &key);
    }
    return false;
}

/* What PyTorch tries, in its order, when no hole serves a request. It never looks at the holes again. */
static struct chunk *get_more_memory(struct allocator *allocator, const struct need *need, struct allocation request) {
    if (request.frees_nothing)
        return grow(allocator, need);
    if (allocator->room.collect_above_bytes)
        collect_garbage(allocator);
    struct chunk *hole = grow(allocator, need);
    if (!hole && release_oversize(allocator, need))
        hole = grow(allocator, need);
    if (hole || request.keeps_cache)
        return hole;
    if (allocator->finish_frees)
        allocator->finish_frees(allocator->context);
    heap_release_idle(&allocator->heap);
    return grow(allocator, need);
}

static bool splits(const struct allocator *allocator, const struct need *need, const struct chunk *hole) {
    if (!need->is_expandable && is_oversize(allocator, need->block_bytes))
        return false;
    return allocator_is_worth_a_hole(need->bin, need->is_expandable, hole->size_bytes - need->block_bytes);
}

struct chunk *allocator_take(struct allocator *allocator, struct allocation request) {
    if (request.size_bytes > ALLOCATOR_MOST_REQUEST)
        return NULL;
    const struct allocator_settings *settings = &allocator->settings;
    uint64_t block_bytes = allocator_block_bytes(settings, request.size_bytes);
    bool is_small = block_bytes <= ALLOCATOR_MOST_SMALL_BLOCK;
    struct need need = {.bin = heap_bin(&allocator->heap, request.pool, request.stream, is_small),
                        .block_bytes = block_bytes,
                        .segment_bytes = segment_for_block(settings, block_bytes),
                        .is_expandable = settings->expandable && !(request.pool && request.pool->has_own_allocator)};
    if (!is_small && !request.pool)
        allocator->heap.clock++;
    struct chunk *hole = request.skips_holes ? NULL : best_hole(allocator, &need);
    if (!hole)
        hole = get_more_memory(allocator, &need, request);
    if (!hole)
        return NULL;
    heap_use(&allocator->heap, hole, splits(allocator, &need, hole) ? block_bytes : hole->size_bytes);
    return hole;
}
