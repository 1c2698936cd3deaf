/* What the recorder calls the pools of PyTorch's GPU allocator. */
#pragma once

#include "capture/backends/torch/trace_entry.h"
#include "capture/recorder/recorder.h"

#define TORCH_POOL "PyTorch"

struct pool_name {
    char text[80];
};

/* The first time that a private pool is named, the recorder is told whose it is. */
struct pool_name pool_name_of(struct device_key device, struct trace_pool_id pool);
void pool_names_forked(void);
