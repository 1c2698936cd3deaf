/* The segment and the private pool of each recorded block. Older releases of PyTorch, such as 2.11, name
 * the pools only of what is left at the end, so the rest is found by address. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

#define NO_HOME UINT32_MAX
enum { DEFAULT_POOL };

struct seen_pool {
    bool is_of_graph;       /* a CUDA graph made it for itself */
    bool has_own_allocator; /* its segments are whole, though the others are expandable */
    bool has_split;         /* one of its blocks lay inside a segment, and not at its start */
};

/* Private pools are numbered from 1. The caller frees `named_pools`; the rest lives as long as the arena. */
struct homes {
    struct seen_pool *pools;
    uint32_t pool_count;    /* with the default pool */
    struct map named_pools; /* a name -> its number + 1 */
    uint32_t *pool_of_block, *pool_of_segment, *pool_of_failure;
    uint32_t *segment_of_block;   /* an index into the device's segments, or NO_HOME */
    uint32_t *segment_given_back; /* for the subject of an EVENT_SEGMENT_FREE, that which was taken, or NO_HOME */
    bool has_assumed_pools;       /* some segments are taken to be a private pool's, though the file does not say so */
};

/* With `assumes_pools`, the pools that were deleted and so have no name are guessed from streams and stacks. */
struct homes homes_find(const struct profile *profile, const struct device *device, bool is_expandable,
                        bool assumes_pools, struct arena *arena);

static inline uint32_t homes_pool_named(const struct homes *homes, text_id name) {
    uint64_t known = map_get(&homes->named_pools, name);
    return known ? (uint32_t)known - 1 : DEFAULT_POOL;
}
