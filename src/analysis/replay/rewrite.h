/* A device's history, written again with other sizes or lifetimes, and played through the model of its allocator.
 *
 * Everything here is in terms of profile/as_asked.h: a block has the size that was asked for, and may have an
 * EVENT_FREE_REQUESTED before its EVENT_FREE. */
#pragma once

#include "analysis/replay/baseline.h"
#include "analysis/replay/whatif.h"
#include "profile/as_asked.h"

/* The recorded history, with what all rewrites of it share. It points into itself, so it may not be moved. */
struct original {
    struct as_asked asked;
    struct baseline baseline;
    VEC(uint32_t) older_blocks; /* those that were live before the first event, the oldest first where that is known */
};

void original_init(struct original *original, const struct profile *profile, const struct device *device);
void original_free(struct original *original);

struct rewrite {
    const struct original *original;
    /* It begins with the original's blocks under their own numbers, and with no events. A block counts only once an
     * event allocates it. The caller may change any block's `size_bytes`, also between two plays. */
    struct device device;
    VEC(uint32_t) pool_of_block;
};

void rewrite_begin(struct rewrite *rewrite, const struct original *original);
void rewrite_end(struct rewrite *rewrite);

/* Gives the number of a new block, with the stream, the pool and the stack of the block `like`. */
uint32_t rewrite_add_block(struct rewrite *rewrite, uint32_t like, uint64_t size_bytes);
/* A block may be allocated again after its free. A free of one that is not live does nothing. */
void rewrite_alloc(struct rewrite *rewrite, uint32_t block);
void rewrite_free(struct rewrite *rewrite, uint32_t block);
/* Adds one of the original's events. Those of segments are worth copying, since they show where the program emptied the
 * cache. A request that failed is left out. */
void rewrite_copy_event(struct rewrite *rewrite, const struct event *event);
/* Allocates the older blocks and copies every event, for a caller that changes only sizes. */
void rewrite_copy_history(struct rewrite *rewrite);

/* `settings` may be NULL for the run's own, and the capacity 0 for no bound. The replay's `peak_bytes` is counted as
 * the source counts its own peak. Its `refused` points into the rewrite's events. */
struct replay rewrite_play(const struct rewrite *rewrite, const struct allocator_settings *settings,
                           uint64_t capacity_bytes);
/* NO_CAPACITY if none would do. This takes about a dozen plays. */
uint64_t rewrite_least_capacity(const struct rewrite *rewrite, const struct allocator_settings *settings);
