/* Device times need a queue with profiling on. We turn it on, and answer the program as if we had not. */
#pragma once

#include "capture/backends/opencl/opencl.h"

struct opencl_queue {
    int device;
    uint32_t stream;
};

/* False for a bad handle. */
bool opencl_queue_of(cl_command_queue handle, struct opencl_queue *queue);
