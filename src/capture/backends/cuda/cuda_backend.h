/* What the files of the CUDA back end share. */
#pragma once

#include <cupti.h>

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
    X(cuptiActivityRegisterTimestampCallback) X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) \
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

typedef void cupti_request_fn(uint8_t **buffer, size_t *size, size_t *most_records, void *info);
typedef void cupti_complete_fn(uint8_t *buffer, size_t size, size_t used, void *info);

extern struct cuda_driver { CUDA_DRIVER_FUNCTIONS(DECLARE_POINTER) } cuda;

extern struct cupti {
    CUPTI_FUNCTIONS(DECLARE_POINTER)
    struct {
        CUptiResult (*subscribe)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                                 struct cupti_subscriber_options *);
        CUptiResult (*set)(CUpti_SubscriberHandle, int attribute, size_t *size, void *value);
        CUptiResult (*register_buffers)(CUpti_SubscriberHandle, cupti_request_fn *, cupti_complete_fn *);
        CUptiResult (*enable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *);
        CUptiResult (*disable)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *);
        CUptiResult (*next_record)(CUpti_SubscriberHandle, uint8_t *, size_t, CUpti_Activity **);
        CUptiResult (*dropped)(CUpti_SubscriberHandle, CUcontext, uint32_t, size_t *);
    } shared;
    uint32_t version;
    CUpti_SubscriberHandle subscriber;
    bool is_shared;
} cupti;

extern const struct backend cuda_backend;
extern const struct gpu_vendor cuda_vendor;

/* libraries.c */
bool cuda_find_driver(void);
/* The toolkit's stand-in, for linking where there is no GPU. Not to be asked from inside the driver. */
bool cuda_driver_is_stub(void);
/* Fills `cupti` from the nth copy that can be found, best first. False when there are no more. */
bool cuda_find_cupti(size_t *nth);

/* callbacks.c */
void CUPTIAPI cuda_on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
bool cuda_enable_callbacks(void);
/* The context of the call that this thread is in. */
CUcontext cuda_callback_context(void);

/* activity.c */
void cuda_activity_claim(void);
/* Hands over what is pending, and leaves CUPTI's activity as it was found. Gives whether it was ours. */
bool cuda_activity_yield(bool for_good);
void cuda_activity_enable(bool on);
void cuda_activity_flush(void);
/* Makes no further call to CUPTI: it has detached itself, or this is the child of a fork. */
void cuda_activity_abandon(void);

/* subscription.c */
void cuda_lose_cupti(const char *reason);

/* nvml.c: adds to `text` the other processes on a device. */
void nvml_name_processes(const char *uuid, char *text, size_t room);
