/* What the files of the CUDA back end share. */
#pragma once

#include <cupti.h>

#include "base/clock_bridge.h"
#include "capture/backends/gpu/gpu.h"

// clang-format off
#define CUDA_DRIVER_FUNCTIONS(X) \
    X(cuDeviceGetName) X(cuDeviceGetUuid_v2) X(cuDeviceTotalMem_v2) X(cuMemGetInfo_v2) X(cuStreamIsCapturing) \
    X(cuThreadExchangeStreamCaptureMode) X(cuPointerGetAttribute) X(cuMemPoolGetAttribute) \
    X(cuDeviceGetGraphMemAttribute) X(cuGraphGetNodes) X(cuGraphNodeGetType) X(cuGraphMemAllocNodeGetParams) \
    X(cuGraphMemFreeNodeGetParams) X(cuGraphChildGraphNodeGetGraph)

#define CUPTI_FUNCTIONS(X) \
    X(cuptiGetVersion) X(cuptiGetResultString) X(cuptiSubscribe) X(cuptiUnsubscribe) X(cuptiEnableCallback) \
    X(cuptiGetCallbackName) X(cuptiGetDeviceId) X(cuptiGetContextId) X(cuptiGetStreamIdEx) X(cuptiSetThreadIdType) \
    X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) \
    X(cuptiActivityDisable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords)

#define DECLARE_POINTER(name) __typeof__(name) *name;
// clang-format on

/* CUPTI 13.3's calls for several subscribers are declared here, so that a build against older headers can use them. */
struct cupti_subscriber_options {
    size_t size;
    const char *name;
    char *old_name;
    size_t old_name_size;
    uint8_t allows_others, padding[7];
};

/* Above every callback's number. */
enum { CUPTI_MAX_CALL_ID = 2048 };

typedef void cupti_request_fn(uint8_t **buffer, size_t *size, size_t *most_records, void *info);
typedef void cupti_complete_fn(uint8_t *buffer, size_t size, size_t used, void *info);

extern struct cuda_driver { CUDA_DRIVER_FUNCTIONS(DECLARE_POINTER) } cuda;

extern struct cupti {
    CUPTI_FUNCTIONS(DECLARE_POINTER)
    /* Older releases lack these two. */
    CUptiResult (*enable_driver_call)(CUpti_CallbackId, uint8_t), (*enable_runtime_call)(CUpti_CallbackId, uint8_t);
    struct {
        CUptiResult (*subscribe)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                                 struct cupti_subscriber_options *);
        CUptiResult (*set)(CUpti_SubscriberHandle, int attribute, size_t *size, void *value);
        CUptiResult (*register_buffers)(CUpti_SubscriberHandle, cupti_request_fn *, cupti_complete_fn *);
        CUptiResult (*enable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *);
        CUptiResult (*disable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *);
        CUptiResult (*next_record)(CUpti_SubscriberHandle, uint8_t *, size_t, CUpti_Activity **);
        CUptiResult (*dropped)(CUpti_SubscriberHandle, CUcontext, uint32_t, size_t *);
        CUptiResult (*enable_driver_call)(CUpti_SubscriberHandle, CUpti_CallbackId, uint8_t);
        CUptiResult (*enable_runtime_call)(CUpti_SubscriberHandle, CUpti_CallbackId, uint8_t);
    } shared;
    uint32_t version;
    CUpti_SubscriberHandle subscriber;
    bool is_shared;
} cupti;

extern const struct backend cuda_backend;
extern const struct gpu_vendor cuda_vendor;

static inline void cuda_swap_capture_mode(CUstreamCaptureMode *mode) {
    if (cuda.cuThreadExchangeStreamCaptureMode)
        cuda.cuThreadExchangeStreamCaptureMode(mode);
}

/* Until the scope ends. In the default mode, a call of ours could invalidate a graph that the program is capturing. */
#define CUDA_RELAXED_CAPTURE                                                                                           \
    __attribute__((cleanup(cuda_swap_capture_mode))) CUstreamCaptureMode capture_mode =                                \
        CU_STREAM_CAPTURE_MODE_RELAXED;                                                                                \
    cuda_swap_capture_mode(&capture_mode)

/* libraries.c */
bool cuda_find_driver(void);
/* The toolkit's stand-in, for linking where there is no GPU. Not to be asked from inside the driver. */
bool cuda_driver_is_stub(void);
/* Fills `cupti` from the nth copy that can be found, best first. False when there are no more. */
bool cuda_find_cupti(size_t *nth);
/* NULL for a number that this CUPTI does not have. */
const char *cuda_call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id);

/* callbacks.c */
void CUPTIAPI cuda_on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
bool cuda_enable_callbacks(void);
/* The context of the call that this thread is in. */
CUcontext cuda_callback_context(void);

/* activity.c */
void cuda_activity_claim(void);
/* Hands over what is pending, and leaves CUPTI's activity as it was found. Gives whether it was ours. */
bool cuda_activity_yield(bool for_good);
/* Between these two, tracing is on whenever the recorder expects activity. */
void cuda_activity_start(void);
void cuda_activity_stop(void);
/* Hands over the records of all work launched so far. It waits a moment for the GPU; what is unfinished then comes
 * with no times. */
void cuda_activity_flush(void);
/* Makes no further call to CUPTI, which has detached itself. */
void cuda_activity_abandon(void);
void cuda_activity_forked(void);

/* buffers.c */
bool cuda_buffers_register(void);
/* When CUPTI was given the oldest buffer that it still has; 0 if it has none. */
uint64_t cuda_buffers_held_since_ns(void);
void cuda_buffers_forked(void);

/* records.c */
bool cuda_records_are_known(uint32_t cupti_version);
/* Whether a call queues work or waits for it. Only those are traced. */
bool cuda_call_is_kept(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void cuda_read_record(const CUpti_Activity *record, const struct clock_bridge *clock);

/* streams.c: what is known of streams from their calls, so that the driver need not be asked at each allocation. */
/* Turns on the callbacks that tell. With `is_late`, captures may be open already. */
void cuda_streams_watch(bool is_late);
void cuda_streams_notice(CUpti_CallbackId id, const CUpti_CallbackData *data);
bool cuda_any_stream_may_capture(void);
/* A guess that needs no query: a capture began on this stream, or on this thread. */
bool cuda_stream_seems_to_capture(void *stream);
/* The pool and device of a stream-ordered allocation, from an earlier one that was asked for in the same way. */
bool cuda_streams_find_pool(struct gpu_request *request);
void cuda_streams_keep_pool(const struct gpu_request *asked, const struct gpu_request *located);
void cuda_streams_forget_pools(void);
void cuda_streams_forked(void);

/* subscription.c */
void cuda_lose_cupti(const char *reason);

/* nvml.c: adds to `text` the other processes on a device. */
void nvml_name_processes(const char *uuid, char *text, size_t room);
