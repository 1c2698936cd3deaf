/* Kernels, copies and fills: the call that queues each, and its device times once it completes. */
#pragma once

#include "capture/backends/opencl/opencl.h"

/* Records the commands that are complete, but whose callbacks have yet to come. */
void opencl_flush(void);
void opencl_commands_forked(void);
