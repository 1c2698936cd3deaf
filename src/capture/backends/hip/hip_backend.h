/* What the files of the HIP back end share. One build serves ROCm 5 to 7, so nothing here depends on a layout that
 * changed between them. */
#pragma once

#include <hip/hip_runtime_api.h>

#include "capture/backends/gpu/gpu.h"

#define HIP_LIBRARY "libamdhip64.so"

/* What one of HIP's calls is, whichever way it was seen. */
struct hip_request {
    const char *name;
    struct gpu_request memory;
    enum span_kind
        work; /* SPAN_KERNEL, SPAN_COPY or SPAN_FILL if it queues that; SPAN_CALL if it queues or awaits more */
    const void *kernel; /* a function of the host program */
    void *module_kernel;
};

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
/* These two are absent from a build without the SDK. */
void hip_profiler_flush(void) __attribute__((weak));
void hip_profiler_load(void) __attribute__((weak));

/* calls.c: for each call, how to read its arguments when they are laid out as a struct. NULL for one we ignore. */
typedef struct hip_request hip_reader(const void *arguments);
hip_reader *hip_reader_for(const char *name);

/* vendor.c */
extern const struct backend hip_backend;
extern const struct gpu_vendor hip_vendor;
int hip_stream_device(void *stream);
const char *hip_kernel_name(const struct hip_request *request);
int hip_device_of_properties(const void *properties);

/* roctx.c */
int hip_range_push(const char *name);
int hip_range_pop(void);
void hip_range_start(uint64_t id, const char *name);
void hip_range_stop(uint64_t id);
void hip_mark(const char *name);
/* Whether this thread is inside one of our ROCTX hooks. */
bool hip_range_is_hooked(void);
