/* A device's pools: whose each is, how it behaves, and what is not known of it. */
#pragma once

#include "profile/profile.h"

/* Adds the record, or replaces the one of the same name. */
void pools_put(struct device *device, struct pool pool);
/* Gives a record like `pattern` to each pool that the device's blocks and segments name and that has none yet. */
void pools_add_missing(struct device *device, struct pool pattern);
/* PyTorch's pool on this device. Only its GPU allocator has a model. */
struct pool pool_of_pytorch(const struct device *device, text_id name, text_id settings);

/* For a block or a segment with this pool and these flags. It is never NULL: memory in no pool has no owner. */
const struct pool *pools_find(const struct device *device, text_id name, unsigned flags);
/* The first of its pools that a framework owns, or NULL. */
const struct pool *pools_of_framework(const struct device *device);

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
