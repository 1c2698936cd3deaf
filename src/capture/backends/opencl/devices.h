/* Numbers OpenCL's devices. */
#pragma once

#include "capture/backends/opencl/opencl.h"

/* A device's index, or -1 for a bad handle. A sub-device counts as its root. */
int opencl_device_index(cl_device_id device);
/* That of the context's first device. */
int opencl_context_index(cl_context context);
/* The most that the device with this index allows in one allocation, or 0 if it did not say. */
uint64_t opencl_allocation_limit(int index);
void opencl_devices_forked(void);
