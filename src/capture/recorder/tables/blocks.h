/* Blocks and segments: the table of what is live, and the ring of what happened. Each change is posted to the ledger.
 */
#pragma once

#include "capture/recorder/tables/devices.h"
#include "capture/recorder/tables/live.h"

/* A block or a segment, as its role says. One that is live at the same address is freed first, and counted as missed.
 */
void blocks_add(struct transaction *transaction, struct tracked_device *device, const struct allocation *allocation,
                spool_ref pool);

/* Both give false if nothing is live there. `receipt` may be NULL. A declared pool's segment takes its blocks along. */
bool blocks_remove(const struct transaction *transaction, struct tracked_device *device, uint64_t address,
                   struct free_receipt *receipt);
bool blocks_remove_segment(struct transaction *transaction, struct tracked_device *device, uint64_t address,
                           struct free_receipt *receipt);
void blocks_remove_segments_of(struct transaction *transaction, spool_ref pool);
/* Frees a part of the segment that starts at `segment_address`. What lies on either side of it stays live. */
void blocks_cut_segment(const struct transaction *transaction, struct tracked_device *device, uint64_t segment_address,
                        uint64_t address, uint64_t size_bytes);
/* For a block that is about to be removed, and for its completion later. Neither is kept while recording is stopped. */
void blocks_mark_freed_late(const struct transaction *transaction, const struct tracked_device *device,
                            uint64_t address);
void blocks_log_late_free(const struct transaction *transaction, const struct tracked_device *device,
                          const struct allocation *block, spool_ref pool);
/* Makes the memory live again, and takes its free out of the ring. */
void blocks_undo_free(const struct transaction *transaction, const struct free_receipt *receipt);

/* The block that starts at this address, or 0. Where custom devices have one each, it is the newest. */
live_place blocks_newest_at(const struct store *store, uint64_t address);
/* The live table's entry for the block that starts at this address, or NULL. */
struct spool_entry *blocks_find(const struct store *store, const struct tracked_device *device, uint64_t address);

static inline bool blocks_has_segment(const struct tracked_device *device, uint64_t address) {
    return map_get(&device->segments, address) != 0;
}

#define SAMPLED_POOL_LIMIT_BYTES (UINT64_C(1) << 48)

/* For a pool whose size is known but not its segments. The size must be below the limit. */
void blocks_resize_pool(struct transaction *transaction, struct tracked_device *device, spool_ref pool,
                        uint64_t size_bytes);
void blocks_reset(void);
