/* The sizes of what the kernel of a PyTorch reduction takes for itself: a staging buffer, and then its counters. */
#pragma once

#include <stdint.h>

#include "base/numbers.h"

/* About where the buffer stops growing on a GPU of 132 multiprocessors. No file has that number, and on a smaller GPU
 * it stops sooner. */
#define STAGING_PLATEAU_BYTES (132 * MIB)

/* Where the buffer of this pair stops growing, or 0 if no reduction would ask for these sizes. */
uint64_t reduction_plateau_bytes(uint64_t buffer_bytes, uint64_t counters_bytes);
