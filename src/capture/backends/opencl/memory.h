/* Buffers, images, pipes and shared virtual memory. */
#pragma once

#include "capture/backends/opencl/opencl.h"

/* Records a failed allocation, if that is what `status` means. */
void opencl_failure(int device, uint64_t size_bytes, cl_int status);
/* The address that stands for a memory object, or 0. */
uint64_t opencl_block_address(uint64_t object);
