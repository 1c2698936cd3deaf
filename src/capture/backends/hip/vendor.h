/* The HIP runtime's answers to the questions of gpu.h. */
#pragma once

#include "capture/backends/hip/request.h"

extern const struct gpu_vendor hip_vendor;
int hip_stream_device(void *stream);
/* NULL if the runtime does not say. */
const char *hip_kernel_name(const struct hip_request *request);
/* Of a hipMemAllocationProp. */
int hip_device_of_properties(const void *properties);
