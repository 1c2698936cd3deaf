/* The CUDA driver's answers to the questions of gpu.h. All are asked from inside an API callback. */
#pragma once

#include "capture/backends/cuda/libraries.h"

extern const struct gpu_vendor cuda_vendor;

/* The context of the call that this thread is in. Whoever handles the callback sets it first. */
extern THREAD_LOCAL CUcontext cuda_call_context;

struct cuda_uuid {
    char text[48];
};

/* As nvidia-smi writes it; empty if unknown. */
struct cuda_uuid cuda_uuid_of(int device);
