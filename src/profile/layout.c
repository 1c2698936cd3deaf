#include "profile/layout.h"

#include "base/numbers.h"
#include "profile/history.h"

struct placed {
    const struct block *block;
    size_t segment;
};

struct placement {
    struct placed *items;
    size_t count, capacity;
};

static int by_place(const void *left, const void *right) {
    const struct placed *a = left, *b = right;
    return a->segment != b->segment ? ORDER(a->segment, b->segment) : ORDER(a->block->address, b->block->address);
}

static int by_address(const void *left, const void *right) {
    return ORDER(((const struct laid_segment *)left)->segment.address,
                 ((const struct laid_segment *)right)->segment.address);
}

/* A block in no segment belongs to its pool's sampled one. A damaged file may have neither; then it goes in the first.
 */
static size_t home_of(const struct reserve *reserve, const struct block *block) {
    const struct segment *home = reserve_find(reserve, block->address);
    for (size_t i = reserve->count; !home && i-- && (reserve->items[i].flags & MEMORY_SAMPLED);)
        home = reserve->items[i].pool == block->pool ? &reserve->items[i] : NULL;
    return home                                                            ? (size_t)(home - reserve->items)
           : reserve->count && (vec_last(reserve)->flags & MEMORY_SAMPLED) ? reserve->count - 1
                                                                           : 0;
}

static void lay_block(struct layout *layout, struct laid_segment *laid, const struct block *block) {
    const struct segment *segment = &laid->segment;
    struct laid_block *before = laid->block_count++ ? vec_last(&layout->blocks) : NULL;
    uint64_t offset = block->address - segment->address;
    if ((segment->flags & MEMORY_SAMPLED) || offset >= segment->size_bytes ||
        (before && offset < before->offset + before->block->size_bytes))
        offset = before ? before->offset + before->held_bytes : 0;
    if (before)
        before->held_bytes = LESSER(before->held_bytes, offset - before->offset);
    else
        laid->first_block = layout->blocks.count;
    vec_push(&layout->blocks, (struct laid_block){block, offset, block->size_bytes + block->padding_bytes});
}

/* Takes over `reserve` and `placement`, whose blocks have no segment yet. */
static struct layout lay_out(struct reserve reserve, struct placement placement) {
    struct layout layout = {0};
    reserve_join(&reserve);
    vec_each (segment, &reserve)
        vec_push(&layout.segments, (struct laid_segment){*segment});
    vec_each (placed, &placement) {
        const struct block *block = placed->block;
        placed->segment =
            (block->flags & MEMORY_PLAIN) || !reserve.count ? layout.segments.count : home_of(&reserve, block);
        if (placed->segment == layout.segments.count)
            vec_push(&layout.segments, (struct laid_segment){{block->address, block->size_bytes, block->stream,
                                                              block->stack, block->pool, MEMORY_PLAIN}});
    }
    vec_sort(&placement, by_place);
    vec_each (placed, &placement)
        if (placed->segment < layout.segments.count && layout.segments.items)
            lay_block(&layout, &layout.segments.items[placed->segment], placed->block);
    vec_each (laid, &layout.segments)
        for (size_t i = 0; i < laid->block_count; i++)
            laid->held_bytes += layout.blocks.items[laid->first_block + i].held_bytes;
    vec_sort(&layout.segments, by_address);
    vec_free(&placement);
    vec_free(&reserve);
    return layout;
}

struct layout layout_after(const struct device *device, size_t event_count) {
    struct placement placement = {0};
    vec_each (block, &device->blocks)
        if (block_is_live(block, event_count))
            vec_push(&placement, (struct placed){block, 0});
    return lay_out(reserve_after(device, event_count), placement);
}

struct layout layout_at_failure(const struct device *device, const struct failure *failure) {
    if (!failure->has_state) {
        size_t count = 0;
        while (count < device->events.count &&
               !(device->events.items[count].kind == EVENT_FAILURE &&
                 &device->failures.items[device->events.items[count].subject] == failure))
            count++;
        return count < device->events.count ? layout_after(device, count) : (struct layout){0};
    }
    struct reserve reserve = {0};
    struct placement placement = {0};
    for (size_t i = 0; i < failure->segment_count; i++)
        reserve_add(&reserve, device->failure_segments.items[failure->first_segment + i]);
    for (size_t i = 0; i < failure->block_count; i++)
        vec_push(&placement, (struct placed){&device->failure_blocks.items[failure->first_block + i], 0});
    return lay_out(reserve, placement);
}

void layout_free(struct layout *layout) {
    vec_free(&layout->segments);
    vec_free(&layout->blocks);
}
