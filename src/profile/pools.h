/* A device's pools: whose each is, how it behaves, and what is not known of it. */
#pragma once

#include "profile/profile.h"

/* Adds the record, or replaces the one of the same name. */
void pools_put(struct device *device, struct pool pool);
/* Gives a record like `pattern` to each pool that the device's blocks and segments name and that has none yet. */
void pools_add_missing(struct device *device, struct pool pattern);

/* For a block or a segment with this pool and these flags. It is never NULL: memory in no pool has no owner. */
const struct pool *pools_find(const struct device *device, text_id name, unsigned flags);
/* The first of its pools that a framework owns, or NULL. */
const struct pool *pools_of_framework(const struct device *device);
/* The first of its pools that analysis/replay/ imitates, or NULL. */
const struct pool *pools_with_model(const struct device *device);

/* The pool of a CUDA graph or a MemPool has "private pool (1, 0)" in its name, with PyTorch's id for it. The first
 * number is set where a graph made the pool for itself, and the second where the program asked for it. */
struct private_pool_id {
    uint64_t of_graph, of_program;
};

/* Zeros for any other pool. */
struct private_pool_id pool_private_id(const struct profile *profile, text_id name);
bool pool_is_private(const struct profile *profile, text_id name);

static inline enum pool_owner pools_owner(const struct device *device) {
    const struct pool *pool = pools_of_framework(device);
    return pool ? (enum pool_owner)pool->owner : OWNER_NO_FRAMEWORK;
}

static inline const struct pool *pool_of_block(const struct device *device, const struct block *block) {
    return pools_find(device, block->pool, block->flags);
}

static inline const struct pool *pool_of_segment(const struct device *device, const struct segment *segment) {
    return pools_find(device, segment->pool, segment->flags);
}

/* If not, block_asked_bytes gives the size after its allocator's rounding. */
static inline bool block_knows_asked_size(const struct device *device, const struct block *block) {
    if (block->asked_bytes || (block->flags & MEMORY_PLAIN))
        return true;
    return !(pool_of_block(device, block)->unknown & UNKNOWN_ASKED_SIZES);
}
