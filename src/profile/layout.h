/* Where each live block lies in a device's segments, at one moment. */
#pragma once

#include "profile/reserve.h"

struct laid_block {
    const struct block *block;
    uint64_t offset; /* in its segment. In a sampled one, whose addresses are made up, blocks are packed in order. */
    uint64_t held_bytes; /* with its padding, as far as that is known */
};

struct laid_segment {
    struct segment segment; /* a plain block's own has MEMORY_PLAIN */
    size_t first_block, block_count;
    uint64_t held_bytes;
};

/* Whether blocks that fill a quarter of it or less keep it from being given back. */
static inline bool segment_is_pinned(const struct laid_segment *laid) {
    return laid->block_count && laid->held_bytes <= laid->segment.size_bytes / 4 &&
           !(laid->segment.flags & (MEMORY_SAMPLED | MEMORY_MAPPED));
}

struct layout {
    VEC(struct laid_segment) segments; /* by address, with mapped pieces joined */
    VEC(struct laid_block) blocks;     /* segment by segment, each in order */
};

/* A layout points to the device's blocks, and must be freed with layout_free. */
struct layout layout_after(const struct device *device, size_t event_count);
/* What was live when an allocation failed. */
struct layout layout_at_failure(const struct device *device, const struct failure *failure);
void layout_free(struct layout *layout);
