/* What happens around each of HIP's calls, by whichever route it was seen. */
#pragma once

#include "capture/backends/hip/request.h"

/* These bracket a call, on its thread. The runtime calls its own entry points, and a call may be seen by both routes:
 * only the outermost counts. hip_exit is called only if hip_enter gave true. */
bool hip_enter(struct hip_request request);
void hip_exit(hipError_t result);

/* For ROCprofiler-SDK: the number that it gave the call that this thread is in, and where that call sends its work. */
void hip_set_correlation(uint32_t correlation);
bool hip_destination(int *device, uint64_t *stream);
/* Whether the SDK gives GPU times. */
extern atomic_bool hip_has_profiler;
/* If not, a sentence that says why, or how to get them. */
extern const char *_Atomic hip_why_untimed;
