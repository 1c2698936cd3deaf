/* Whose each address is: its device, its role, and the context that it dies with. */
#pragma once

#include "capture/backends/gpu/gpu.h"

/* Records the allocation, and remembers what its free will not say. A context of 0 never dies. */
void gpu_owned_alloc(const struct allocation *allocation, uint64_t context);
/* The same for a block from one of the driver's own pools. */
void gpu_owned_alloc_ordered(const struct gpu_vendor *vendor, const struct gpu_request *request, uint64_t address);
/* Records the free. Gives the memory's owner, or 0 if it is not known. */
uint64_t gpu_owned_free(uint64_t address, struct free_receipt *receipt);
bool gpu_owned_has(uint64_t address);
/* After a free that failed. */
void gpu_owned_restore(uint64_t address, uint64_t owner);
/* The caller holds the lock. */
void gpu_owned_forget(void);
void gpu_owned_forked(void);
