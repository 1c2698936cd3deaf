#include "analysis/replay/start.h"

/* Only a segment that is left at the end is marked as small. */
bool start_is_small(const struct start *start, const struct layout *layout, const struct laid_segment *laid) {
    const struct segment *segment = &laid->segment;
    if (!(segment->flags & MEMORY_MAPPED))
        return segment->size_bytes == ALLOCATOR_SMALL_SEGMENT;
    if (laid->block_count)
        return layout->blocks.items[laid->first_block].block->size_bytes <= ALLOCATOR_MOST_SMALL_BLOCK;
    return (segment->flags & MEMORY_SMALL) || segment->size_bytes % allocator_page_bytes(start->settings, false) != 0;
}

static bool holds_pages(const struct chunk *gap, const struct segment *piece) {
    uint64_t offset = piece->address - gap->address;
    return offset > 0 && offset < gap->size_bytes && piece->size_bytes <= gap->size_bytes - offset &&
           offset % gap->page_bytes == 0;
}

/* An expandable segment shows as one piece for each run of its pages. It is taken to begin with the first. */
static struct chunk *add_piece(struct start *start, struct bin *bin, const struct segment *piece) {
    struct heap *heap = &start->allocator->heap;
    struct chunk *gap = (struct chunk *)(uintptr_t)map_take(&start->open_gaps, (uintptr_t)bin);
    if (!gap || !holds_pages(gap, piece)) {
        uint64_t page_bytes = allocator_page_bytes(start->settings, bin->is_small);
        uint64_t range_bytes = GREATER(allocator_range_bytes(start->allocator, bin->is_small), piece->size_bytes);
        gap = heap_add_range(heap, bin, piece->address, round_up(range_bytes, page_bytes), page_bytes);
    }
    struct chunk *hole = heap_map(heap, gap, piece->address - gap->address, piece->size_bytes);
    if (hole->after)
        map_put(&start->open_gaps, (uintptr_t)bin, (uintptr_t)hole->after);
    return hole;
}

struct chunk *start_add_segment(struct start *start, struct bin *bin, const struct segment *segment) {
    if (!segment->size_bytes)
        return NULL;
    bool is_whole_pages = segment->size_bytes % allocator_page_bytes(start->settings, bin->is_small) == 0;
    if ((segment->flags & MEMORY_MAPPED) && is_whole_pages)
        return add_piece(start, bin, segment);
    return heap_add_segment(&start->allocator->heap, bin, segment->address, segment->size_bytes);
}

/* Where the file does not give a block's padding, it takes in a remainder that would not have been split off. */
static uint64_t held_bytes(const struct start *start, const struct chunk *hole, const struct block *block,
                           uint64_t until_next_bytes) {
    uint64_t size_bytes = block->size_bytes + block->padding_bytes;
    if (!block->padding_bytes)
        size_bytes = allocator_block_bytes(start->settings, LESSER(size_bytes, ALLOCATOR_MOST_REQUEST));
    if (size_bytes > until_next_bytes)
        return size_bytes;
    bool is_expandable = hole->page_bytes != 0;
    uint64_t max_split_bytes = start->settings->max_split_bytes;
    bool is_oversize = !is_expandable && max_split_bytes && size_bytes >= max_split_bytes;
    if (is_oversize || !allocator_is_worth_a_hole(hole->bin, is_expandable, until_next_bytes - size_bytes))
        return until_next_bytes;
    return size_bytes;
}

struct chunk *start_place_block(struct start *start, struct chunk **hole, const struct block *block,
                                uint64_t next_address) {
    struct heap *heap = &start->allocator->heap;
    struct chunk *first = *hole;
    if (!first)
        return NULL;
    uint64_t offset = block->address - first->address;
    uint64_t size_bytes = held_bytes(start, first, block, next_address - block->address);
    if (offset >= first->size_bytes || size_bytes > first->size_bytes - offset)
        return NULL;
    /* What lies before the block is used for a moment, since only a hole's start can be. */
    struct chunk *used = first;
    if (offset) {
        heap_use(heap, first, offset);
        used = first->after;
    }
    bool fills_hole = size_bytes == used->size_bytes;
    heap_use(heap, used, size_bytes);
    if (offset)
        heap_give(heap, first);
    *hole = fills_hole ? NULL : used->after;
    return used;
}
