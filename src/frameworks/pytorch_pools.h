/* What a profile says of PyTorch's pools. */
#pragma once

#include "base/numbers.h"
#include "profile/profile.h"

/* A block may be this much larger than its rounded request, since so small a rest is not split off. */
#define PYTORCH_MOST_UNSPLIT_BYTES MIB

/* PyTorch's pool on this device. Only its GPU allocator has a model. */
struct pool pool_of_pytorch(const struct device *device, text_id name, text_id settings);
