/* Finds the driver and CUPTI at run time, and holds their functions; the library links neither. */
#pragma once

#include <cupti.h>

#include "capture/backends/gpu/gpu.h"

// clang-format off
#define CUDA_DRIVER_FUNCTIONS(X) \
    X(cuDeviceGetName) X(cuDeviceGetUuid_v2) X(cuDeviceTotalMem_v2) X(cuMemGetInfo_v2) X(cuStreamIsCapturing) \
    X(cuThreadExchangeStreamCaptureMode) X(cuPointerGetAttribute) X(cuMemPoolGetAttribute) \
    X(cuDeviceGetGraphMemAttribute) X(cuGraphGetNodes) X(cuGraphNodeGetType) X(cuGraphMemAllocNodeGetParams) \
    X(cuGraphMemFreeNodeGetParams) X(cuGraphChildGraphNodeGetGraph) X(cuDeviceGetCount) \
    X(cuDevicePrimaryCtxGetState)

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

static inline void cuda_swap_capture_mode(CUstreamCaptureMode *mode) {
    if (cuda.cuThreadExchangeStreamCaptureMode)
        cuda.cuThreadExchangeStreamCaptureMode(mode);
}

/* Until the scope ends. In the default mode, a call of ours could invalidate a graph that the program is capturing. */
#define CUDA_RELAXED_CAPTURE                                                                                           \
    __attribute__((cleanup(cuda_swap_capture_mode))) CUstreamCaptureMode capture_mode =                                \
        CU_STREAM_CAPTURE_MODE_RELAXED;                                                                                \
    cuda_swap_capture_mode(&capture_mode)

/* NULL if the program has not loaded it. */
void *cuda_find_driver(void);
/* The toolkit's stand-in, for linking where there is no GPU. Not to be asked from inside the driver. */
bool cuda_driver_is_stub(void *driver);
/* Fills `cuda`. */
void cuda_bind_driver(void *driver);
/* Fills `cupti` from the nth copy that can be found, best first. False when there are no more. */
bool cuda_find_cupti(size_t *nth);
/* NULL for a number that this CUPTI does not have. */
const char *cuda_call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id);
