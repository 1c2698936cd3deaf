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
static size_t home_of(const struct segment_list *reserve, const struct map *sampled, const struct block *block) {
    const struct segment *home = segment_list_find(reserve, block->address);
    if (home)
        return (size_t)(home - reserve->items);
    uint64_t place = map_get(sampled, block->pool);
    if (place)
        return place - 1;
    /* Sampled segments have the highest addresses, so they come last. */
    if (reserve->count && (vec_last(reserve)->flags & MEMORY_SAMPLED))
        return reserve->count - 1;
    return 0;
}

static struct segment own_segment(const struct block *block) {
    return (struct segment){.address = block->address,
                            .size_bytes = block->size_bytes,
                            .stream = block->stream,
                            .stack = block->stack,
                            .pool = block->pool,
                            .flags = MEMORY_PLAIN};
}

static void lay_block(struct layout *layout, struct laid_segment *laid, const struct block *block) {
    const struct segment *segment = &laid->segment;
    struct laid_block *before = laid->block_count ? vec_last(&layout->blocks) : NULL;
    laid->block_count++;
    uint64_t offset = block->address - segment->address;
    bool overlaps = before && offset < before->offset + before->block->size_bytes;
    /* A block whose address cannot be its place is packed after the one before. */
    if ((segment->flags & MEMORY_SAMPLED) || offset >= segment->size_bytes || overlaps)
        offset = before ? before->offset + before->held_bytes : 0;
    if (before)
        before->held_bytes = LESSER(before->held_bytes, offset - before->offset);
    else
        laid->first_block = layout->blocks.count;
    vec_push(
        &layout->blocks,
        (struct laid_block){.block = block, .offset = offset, .held_bytes = block->size_bytes + block->padding_bytes});
}

/* Takes over `reserve` and `placement`, whose blocks have no segment yet. */
static struct layout lay_out(struct segment_list reserve, struct placement placement) {
    struct layout layout = {0};
    struct map sampled = {0}; /* a pool -> the index of its sampled segment + 1 */
    segment_list_join(&reserve);
    vec_each (segment, &reserve) {
        vec_push(&layout.segments, (struct laid_segment){.segment = *segment});
        if (segment->flags & MEMORY_SAMPLED)
            map_put(&sampled, segment->pool, layout.segments.count);
    }
    vec_each (placed, &placement) {
        const struct block *block = placed->block;
        if ((block->flags & MEMORY_PLAIN) || !reserve.count) {
            placed->segment = layout.segments.count;
            vec_push(&layout.segments, (struct laid_segment){.segment = own_segment(block)});
        } else {
            placed->segment = home_of(&reserve, &sampled, block);
        }
    }
    vec_sort(&placement, by_place);
    vec_each (placed, &placement)
        if (placed->segment < layout.segments.count && layout.segments.items)
            lay_block(&layout, &layout.segments.items[placed->segment], placed->block);
    vec_each (laid, &layout.segments)
        for (size_t i = 0; i < laid->block_count; i++)
            laid->held_bytes += layout.blocks.items[laid->first_block + i].held_bytes;
    vec_sort(&layout.segments, by_address);
    map_free(&sampled);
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

/* Empty if the history does not reach back to the failure. */
static struct layout replay_to_failure(const struct device *device, const struct failure *failure) {
    for (size_t i = 0; i < device->events.count; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_FAILURE && &device->failures.items[event->subject] == failure)
            return layout_after(device, i);
    }
    return (struct layout){0};
}

struct layout layout_at_failure(const struct device *device, const struct failure *failure) {
    if (!failure->has_state)
        return replay_to_failure(device, failure);
    struct reserve reserve = {0};
    struct placement placement = {0};
    for (size_t i = 0; i < failure->segment_count; i++)
        reserve_add(&reserve, device->failure_segments.items[failure->first_segment + i]);
    for (size_t i = 0; i < failure->block_count; i++)
        vec_push(&placement, (struct placed){&device->failure_blocks.items[failure->first_block + i], 0});
    struct layout layout = lay_out(reserve_list(&reserve), placement);
    reserve_free(&reserve);
    return layout;
}

void layout_free(struct layout *layout) {
    vec_free(&layout->segments);
    vec_free(&layout->blocks);
}
