/* The model's segments, and their cutting and merging. Which hole a request gets is for allocator.h to say. */
#pragma once

#include <stdbool.h>

#include "analysis/replay/chunks.h"
#include "base/arena.h"
#include "base/map.h"

/* The pool of a CUDA graph or a MemPool. It keeps its segments until it is released, however short memory is. */
struct private_pool {
    bool has_own_allocator; /* so its segments are never expandable */
    bool never_splits;
    bool is_released;
    struct chunk_list idle;
};

/* The chunks that can serve one another's requests: those of one pool, stream and class of size. */
struct bin {
    struct private_pool *pool; /* NULL for the default pool */
    bool is_small;
    struct chunk_set holes, gaps, stretches;
};

/* It points into itself, so it may not be moved. */
struct heap {
    uint64_t reserved_bytes;
    /* Of two equal holes, newer releases of PyTorch take that in the older segment, and older ones the lower. */
    bool prefers_older;

    /* The default pool's large segments that are wholly free, which are all that garbage collection takes. The one that
     * has been free longest is first. Time is counted in that pool's requests. */
    struct chunk_list garbage;
    uint64_t garbage_count, garbage_idle_since_sum, clock;
    struct chunk_list idle; /* the other holes that emptying the cache gives back */

    struct map bins;
    uint32_t segments_made;
    struct chunk *spare; /* chunks to use again, linked by `after` */
    struct arena arena;
};

void heap_init(struct heap *heap, bool prefers_older);
void heap_free(struct heap *heap);

/* Pools and bins live as long as the heap. */
struct private_pool *heap_new_pool(struct heap *heap);
struct bin *heap_bin(struct heap *heap, struct private_pool *pool, uint64_t stream, bool is_small);

/* Gives the new segment's one hole. */
struct chunk *heap_add_segment(struct heap *heap, struct bin *bin, uint64_t address, uint64_t size_bytes);
/* Gives the new expandable segment's one gap. Its size is a multiple of the page's. */
struct chunk *heap_add_range(struct heap *heap, struct bin *bin, uint64_t address, uint64_t size_bytes,
                             uint64_t page_bytes);
/* Puts memory behind whole pages of a gap, and gives the hole that they become a part of. */
struct chunk *heap_map(struct heap *heap, struct chunk *gap, uint64_t offset, uint64_t size_bytes);
/* The lowest hole or gap from which holes and gaps together are this long, or NULL. */
struct chunk *heap_place_to_expand(const struct bin *bin, uint64_t size_bytes);

/* Makes the start of a hole a used chunk. The rest, if there is any, is the hole after it. */
void heap_use(struct heap *heap, struct chunk *hole, uint64_t size_bytes);
void heap_give(struct heap *heap, struct chunk *used);

/* Gives the driver a hole that is a whole segment, or the whole pages of one that is expandable. */
void heap_release(struct heap *heap, struct chunk *hole);
/* Does so for all holes but those of the private pools that live. */
void heap_release_idle(struct heap *heap);
/* From now on the pool's segments go back like any others. With `at_once`, those that are free go now. */
void heap_end_pool(struct heap *heap, struct private_pool *pool, bool at_once);
