/* One device of a PyTorch snapshot. */
#pragma once

#include "import/torch/tree.h"

/* The first and last times of a snapshot's entries; `first_us` is negative if they have none. */
struct torch_clock {
    int64_t first_us, last_us;
};

/* `trace` holds entries, and `segments` the dicts of this device's segments. A file that is ours
 * says itself what it lacks. False if a size cannot be. */
bool torch_read_device(struct tree *tree, struct device *device, struct values trace, struct values segments,
                       struct torch_clock clock, bool is_ours);
