/* A model of PyTorch's caching allocator. It hands out addresses, and holds no memory. */
#pragma once

#include "analysis/replay/heap.h"
#include "frameworks/pytorch_settings.h"

/* How much memory the allocator can get. Each is 0 for no bound. */
struct room {
    uint64_t capacity_bytes;      /* what the driver will give to the process */
    uint64_t limit_bytes;         /* what the memory fraction allows the allocator */
    uint64_t collect_above_bytes; /* garbage is collected down to this, whenever a request needs more memory */
    uint64_t range_bytes;         /* the addresses that an expandable segment reserves, and so can grow to */
};

struct allocation {
    uint64_t size_bytes, stream;
    struct private_pool *pool; /* NULL for the default pool */
    bool keeps_cache;          /* it fails rather than empty the cache */
    bool frees_nothing;        /* nor does it collect garbage or give back oversize segments */
    bool skips_holes;          /* it is known that no hole served it */
};

/* Its heap must be set up with heap_init, and freed with heap_free. The rest may be left zeroed. */
struct allocator {
    struct heap heap;
    struct allocator_settings settings;
    struct room room;
    uint64_t outside_bytes;       /* that the process has taken from the driver by other ways */
    uint64_t peak_reserved_bytes; /* with those */
    uint64_t next_address;        /* where the driver will put the next segment, or 0 if that is not known */
    uint64_t invented_bytes;
    /* Called before the cache is emptied for a request, to give back the blocks that wait for other streams. */
    void (*finish_frees)(void *context);
    void *context;
};

/* NULL if it is out of memory. The chunk belongs to the heap, and is valid until heap_give. */
struct chunk *allocator_take(struct allocator *allocator, struct allocation request);
/* Memory that the process takes from the driver itself. False if there is no room. */
bool allocator_take_outside(struct allocator *allocator, uint64_t size_bytes);

/* Larger requests, such as negative sizes, fit nowhere. They would overflow in the functions below. */
#define ALLOCATOR_MOST_REQUEST (UINT64_C(1) << 50)
#define ALLOCATOR_SMALL_SEGMENT (2 * MIB)
#define ALLOCATOR_MOST_SMALL_BLOCK MIB

uint64_t allocator_block_bytes(const struct allocator_settings *settings, uint64_t asked_bytes);
/* What a request that no hole serves counts as against the memory fraction, whether or not segments are expandable. */
uint64_t allocator_segment_bytes(const struct allocator_settings *settings, uint64_t asked_bytes);
uint64_t allocator_page_bytes(const struct allocator_settings *settings, bool is_small);
/* The length of a new expandable segment's addresses. */
uint64_t allocator_range_bytes(const struct allocator *allocator, bool is_small);
/* Whether this much, left over behind a block, is split off as a hole. */
bool allocator_is_worth_a_hole(const struct bin *bin, bool is_expandable, uint64_t size_bytes);
