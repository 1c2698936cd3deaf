/* A model of PyTorch's caching allocator. It hands out addresses, and holds no memory. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "frameworks/pytorch_settings.h"

/* A block or a hole. */
struct chunk {
    uint64_t address, size_bytes;
    uint64_t pool; /* the caller's number, doubled, plus one for the small pool */
    struct chunk *before, *after;
    enum { CHUNK_FREE, CHUNK_USED, CHUNK_UNMAPPED } state;
    bool is_expandable;
    uint64_t age; /* its segment's place in the order of their making, where that breaks ties */
};

/* Zeroed but for its settings and capacity, it is empty. */
struct allocator {
    struct allocator_settings settings;
    uint64_t capacity_bytes; /* 0 for no limit */
    uint64_t reserved_bytes, peak_reserved_bytes;
    uint64_t next_address; /* where the driver will put the next segment, or 0 if that is not known */
    /* Of two equal holes, newer releases of PyTorch take that in the older segment, and older ones the lower. */
    bool prefers_older;
    uint64_t invented_bytes, segments_made;
    void *free_tree, *unmapped_tree;
    struct chunk *spare; /* a list of chunks to use again, linked by `after` */
    VEC(struct chunk *) all;
};

/* `pool` numbers a stream and private pool. NULL if it is out of memory. The chunk belongs to the allocator, and
 * is valid until it is given back. */
struct chunk *allocator_take(struct allocator *allocator, uint64_t pool, uint64_t size_bytes);
void allocator_give(struct allocator *allocator, struct chunk *chunk);
void allocator_empty_cache(struct allocator *allocator);
/* Memory that the process takes from the driver itself. False if there is no room. */
bool allocator_reserve(struct allocator *allocator, uint64_t size_bytes);

/* These two set up a starting state. Blocks are placed in order of address, each in the `hole` that the one before
 * left; NULL if the block does not lie there. */
struct chunk *allocator_add_segment(struct allocator *allocator, uint64_t pool, bool is_small, uint64_t address,
                                    uint64_t size_bytes);
struct chunk *allocator_place(struct allocator *allocator, struct chunk **hole, uint64_t address, uint64_t size_bytes);

void allocator_free(struct allocator *allocator);
