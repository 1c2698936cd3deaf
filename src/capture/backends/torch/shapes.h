/* The shape and type of the tensor that is being allocated. */
#pragma once

#include "capture/backends/torch/layout.h"
#include "capture/recorder/tensors.h"

/* For the block that this thread has just been given. A zeroed form if it is no tensor's. */
struct tensor_form shapes_take(uint64_t address);
/* The address of a tensor's block. 0 if it has none, or if this release is not known to be laid out as we think. */
uint64_t shapes_block_of(const struct torch_tensor *tensor);
