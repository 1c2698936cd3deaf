/* Lays out in the model the segments and blocks that were there before a history's first event. */
#pragma once

#include "analysis/replay/allocator.h"
#include "profile/layout.h"

struct start {
    struct allocator *allocator;
    const struct allocator_settings *settings; /* those under which the segments were made */
    struct map open_gaps;                      /* a bin -> the gap that ends its last expandable segment */
};

bool start_is_small(const struct start *start, const struct layout *layout, const struct laid_segment *laid);
/* Gives the segment's one hole, or NULL if it has no bytes. Segments must come in order of address. */
struct chunk *start_add_segment(struct start *start, struct bin *bin, const struct segment *segment);
/* Puts a block into `*hole`, which becomes the hole behind it. `next_address` is that of the next block, or the end of
 * the segment. NULL if the block does not lie in the hole. */
struct chunk *start_place_block(struct start *start, struct chunk **hole, const struct block *block,
                                uint64_t next_address);
