/* How the HIP back end describes a call. One build serves ROCm 5 to 7, so nothing in it depends on a layout that
 * changed between them. */
#pragma once

#include <hip/hip_runtime_api.h>

#include "capture/backends/gpu/gpu.h"

#define HIP_LIBRARY "libamdhip64.so"

/* What one of HIP's calls is, whichever way it was seen. */
struct hip_request {
    const char *name;
    struct gpu_request memory;
    /* SPAN_KERNEL, SPAN_COPY or SPAN_FILL if it queues that; SPAN_CALL if it queues or awaits more. */
    enum span_kind work;
    const void *kernel; /* a function of the host program */
    void *module_kernel;
};
