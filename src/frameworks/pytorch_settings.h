/* Those settings of PyTorch's caching allocator that its model in analysis/replay/ has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct allocator_settings {
    bool expandable;
    uint64_t max_split_bytes; /* 0 for no limit */
    uint64_t divisions;       /* roundup_power2_divisions, or 0 */
};

/* Applies `key:value,...`, as PYTORCH_CUDA_ALLOC_CONF is written. Fails on a key that the model lacks. */
bool allocator_settings_parse(struct allocator_settings *settings, const char *text, struct error *error);
