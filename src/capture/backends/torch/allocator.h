/* PyTorch's caching allocator for GPUs, as a C++ object: finding it, and calling the few methods that we need. */
#pragma once

#include <stdbool.h>

#include "capture/backends/torch/trace_entry.h"

enum allocator_state {
    ALLOCATOR_NOT_STARTED, /* the program has yet to use a GPU, so ask again later */
    ALLOCATOR_READY,
    ALLOCATOR_STRIPPED,
    ALLOCATOR_UNFAMILIAR, /* which includes cudaMallocAsync, and a program's own */
};

/* One thread at a time may call it. The functions below are for an allocator that was ready. */
enum allocator_state allocator_find(void);

/* From now on, `listener` gets each of its events, under the lock of that event's device. This takes the lock of every
 * device, so the caller must hold none. It cannot be undone. */
void allocator_listen(void (*listener)(const struct trace_entry *entry));
/* Whether its entries have the member `pool`. */
bool allocator_names_pools(void);
/* False while the program has turned it off, and each tensor comes straight from the driver. */
bool allocator_is_caching(void);
/* The share of a device that it may take, or 0 if it cannot say. Older releases make the device the current one, so
 * call this only while the thread is allocating on it. */
double allocator_memory_fraction(int device);
