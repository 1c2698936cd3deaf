/* Blocks from the pools that the driver keeps: stream-ordered memory and the memory of graphs.
 * Those pools grow and shrink with no call to see, so their sizes are asked for when they may have changed. */
#pragma once

#include "capture/backends/gpu/gpu.h"

struct gpu_pool_name {
    char text[32];
};

/* Counts a block in its pool, whose size it brings up to date. Gives the pool's name. */
struct gpu_pool_name gpu_ordered_add_block(const struct gpu_vendor *vendor, const struct gpu_request *request,
                                           uint64_t address);
/* A block of one of these pools is gone, by whichever call. */
void gpu_ordered_freed(uint64_t address);
/* After a call that lets pools shrink. */
void gpu_ordered_settle(const struct gpu_vendor *vendor);
void gpu_ordered_pool_destroyed(const void *handle);
/* The caller holds the lock. */
void gpu_ordered_forget(void);
void gpu_ordered_forked(void);
