/* Virtual memory management. Physical memory lives until it is both released and unmapped.
 * The program's own is one block for that whole life. A pool's is a segment wherever it is mapped, so that the
 * pool's blocks lie inside it. */
#pragma once

#include "capture/backends/gpu/gpu.h"

/* Before a GPU_RELEASE: a handle can be given out again the moment that it is released, so it is looked up now. */
void gpu_mapped_releasing(struct gpu_call *call);

/* These wait for the call's success, since the addresses are the program's own and no other thread is handed them. */
/* False if it is not yet known whose the memory is, so that this is no moment to sample the device. */
bool gpu_mapped_created(const struct gpu_vendor *vendor, const struct gpu_call *call);
/* After a GPU_MAP, GPU_UNMAP, GPU_RETAIN or GPU_RELEASE. */
void gpu_mapped_changed(const struct gpu_call *call);

/* The made-up address of the program's own physical memory that is mapped here, or 0. */
uint64_t gpu_mapped_block_at(uint64_t address);
/* The caller holds the lock. */
void gpu_mapped_forget(void);
void gpu_mapped_forked(void);
