/* Numbers OpenCL's devices. */
#pragma once

#include "capture/backends/opencl/opencl.h"

/* A device's index, or -1 for a bad handle. A sub-device counts as its root. */
int opencl_device_index(cl_device_id device);
/* That of the context's first device. */
int opencl_context_index(cl_context context);
void opencl_devices_forked(void);
