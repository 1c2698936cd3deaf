#include "analysis/findings/pins.h"

#include "base/numbers.h"

static int by_idle(const void *left, const void *right) {
    return ORDER(segment_idle_bytes(right), segment_idle_bytes(left));
}

static const struct block *largest_block(const struct layout *layout, const struct laid_segment *laid) {
    const struct laid_block *blocks = &layout->blocks.items[laid->first_block], *largest = blocks;
    for (size_t i = 1; i < laid->block_count; i++)
        if (blocks[i].held_bytes > largest->held_bytes)
            largest = &blocks[i];
    return largest->block;
}

struct pins pins_in(const struct subject *subject, const struct layout *layout) {
    VEC(struct laid_segment) pinned = {0};
    vec_each (laid, &layout->segments)
        if (laid->block_count && segment_idle_bytes(laid) && !(laid->segment.flags & (MEMORY_SAMPLED | MEMORY_MAPPED)))
            vec_push(&pinned, *laid);
    vec_sort(&pinned, by_idle);
    struct pins pins = {0};
    vec_each (laid, &pinned) {
        /* One that wastes under a tenth of what the first does is not worth a line. */
        if (pins.count == MOST_NAMED || segment_idle_bytes(laid) <= segment_idle_bytes(pinned.items) / 10)
            break;
        pins.items[pins.count++] = (struct pin){.segment_bytes = laid->segment.size_bytes,
                                                .held_bytes = laid->held_bytes,
                                                .blocks = laid->block_count,
                                                .site = subject_site(subject, largest_block(layout, laid)->stack)};
    }
    vec_free(&pinned);
    return pins;
}
