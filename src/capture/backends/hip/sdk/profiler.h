/* What the rest of the HIP back end asks of this folder. Both are NULL in a build without ROCprofiler-SDK. */
#pragma once

/* When the library loads: offers memprof to the SDK now, if there will be no later chance. */
void hip_profiler_load(void) __attribute__((weak));
/* Hands over the GPU work that is complete. */
void hip_profiler_flush(void) __attribute__((weak));
