#include "capture/backends/cuda/callbacks.h"

#include <stdio.h>

#include "base/numbers.h"
#include "capture/backends/cuda/streams.h"
#include "capture/backends/cuda/vendor.h"
#include "capture/backends/gpu/arrays.h"

static int device_at(const CUmemLocation *location) {
    if (!location)
        return GPU_CURRENT_DEVICE;
    return location->type == CU_MEM_LOCATION_TYPE_DEVICE ? location->id : GPU_HOST;
}

static uint64_t array_bytes(const CUDA_ARRAY_DESCRIPTOR *shape) {
    if (!shape)
        return 0;
    return gpu_array_bytes(gpu_texel_bits(shape->Format, shape->NumChannels), shape->Width, shape->Height, 0, 1, false);
}

/* Sparse and deferred arrays get their memory from cuMemCreate. */
static uint64_t volume_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels) {
    if (!shape || (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)))
        return 0;
    return gpu_array_bytes(gpu_texel_bits(shape->Format, shape->NumChannels), shape->Width, shape->Height, shape->Depth,
                           levels, shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP));
}

#define FREES_ON_LAUNCH(flags) .frees_on_launch = ((flags)&CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0
#define HERE .device = GPU_CURRENT_DEVICE

/* X(call, the request that its parameters `p` make). Those with a stream have a twin for the per-thread default one. */
// clang-format off
#define MEMORY_CALLS(X) \
    X(cuMemAlloc_v2, GPU_ALLOC, HERE, .out = p->dptr, .size_bytes = p->bytesize) \
    X(cuMemAllocPitch_v2, GPU_ALLOC, HERE, .out = p->dptr, .size_bytes = p->WidthInBytes * p->Height, .pitch = p->pPitch, .rows = p->Height) \
    X(cuMemAllocManaged, GPU_ALLOC, HERE, .out = p->dptr, .size_bytes = p->bytesize, .label = "managed memory") \
    X(cuMemFree_v2, GPU_FREE, .address = p->dptr) \
    X(cuMemAllocHost_v2, GPU_ALLOC, GPU_HOST, .out = p->pp, .size_bytes = p->bytesize) \
    X(cuMemHostAlloc, GPU_ALLOC, GPU_HOST, .out = p->pp, .size_bytes = p->bytesize) \
    X(cuMemFreeHost, GPU_FREE, .address = (uintptr_t)p->p) \
    X(cuMemHostRegister_v2, GPU_ALLOC, GPU_HOST, .address = (uintptr_t)p->p, .size_bytes = p->bytesize, .label = "registered memory") \
    X(cuMemHostUnregister, GPU_FREE, .address = (uintptr_t)p->p) \
    X(cuArrayCreate_v2, GPU_ALLOC_ARRAY, HERE, .out = p->pHandle, .size_bytes = array_bytes(p->pAllocateArray), .label = "arrays") \
    X(cuArray3DCreate_v2, GPU_ALLOC_ARRAY, HERE, .out = p->pHandle, .size_bytes = volume_bytes(p->pAllocateArray, 1), .label = "arrays") \
    X(cuMipmappedArrayCreate, GPU_ALLOC_ARRAY, HERE, .out = p->pHandle, .size_bytes = volume_bytes(p->pMipmappedArrayDesc, p->numMipmapLevels), .label = "arrays") \
    X(cuArrayDestroy, GPU_FREE_ARRAY, .address = (uintptr_t)p->hArray) \
    X(cuMipmappedArrayDestroy, GPU_FREE_ARRAY, .address = (uintptr_t)p->hMipmappedArray) \
    X(cuMemCreate, GPU_CREATE, device_at(p->prop ? &p->prop->location : NULL), .out = p->handle, .size_bytes = p->size) \
    X(cuMemRetainAllocationHandle, GPU_RETAIN, .out = p->handle, .address = (uintptr_t)p->addr) \
    X(cuMemRelease, GPU_RELEASE, .address = p->handle) \
    X(cuMemMap, GPU_MAP, HERE, .address = p->ptr, .size_bytes = p->size, .handle = p->handle) \
    X(cuMemUnmap, GPU_UNMAP, .address = p->ptr, .size_bytes = p->size) \
    X(cuMemPoolDestroy, GPU_DESTROY_POOL, HERE, .pool = p->pool) \
    X(cuGraphInstantiate_v2, GPU_INSTANTIATE, HERE, .out = p->phGraphExec, .handle = (uintptr_t)p->hGraph) \
    X(cuGraphInstantiateWithFlags, GPU_INSTANTIATE, HERE, .out = p->phGraphExec, .handle = (uintptr_t)p->hGraph, FREES_ON_LAUNCH(p->flags)) \
    X(cuGraphExecUpdate_v2, GPU_INSTANTIATE, HERE, .address = (uintptr_t)p->hGraphExec, .handle = (uintptr_t)p->hGraph) \
    X(cuGraphExecDestroy, GPU_DESTROY_GRAPH, HERE, .address = (uintptr_t)p->hGraphExec) \
    X(cuGraphLaunch, GPU_LAUNCH_GRAPH, HERE, .address = (uintptr_t)p->hGraph, .stream = p->hStream) \
    X(cuGraphLaunch_ptsz, GPU_LAUNCH_GRAPH, HERE, .address = (uintptr_t)p->hGraphExec, .stream = p->hStream, .per_thread_stream = true) \
    X(cuDevicePrimaryCtxRetain, GPU_NEW_CONTEXT, p->dev)

#define STREAM_CALLS(X) \
    X(cuMemAllocAsync, GPU_ALLOC_ASYNC, HERE, .out = p->dptr, .size_bytes = p->bytesize, .stream = p->hStream) \
    X(cuMemAllocFromPoolAsync, GPU_ALLOC_ASYNC, HERE, .out = p->dptr, .size_bytes = p->bytesize, .stream = p->hStream, .pool = p->pool) \
    X(cuMemFreeAsync, GPU_FREE_ASYNC, .address = p->dptr, .stream = p->hStream) \
    X(cuGraphInstantiateWithParams, GPU_INSTANTIATE, HERE, .out = p->phGraphExec, .handle = (uintptr_t)p->hGraph, FREES_ON_LAUNCH(p->instantiateParams ? p->instantiateParams->flags : 0))

#define SETTLING_CALLS(X) \
    X(cuStreamSynchronize) X(cuStreamSynchronize_ptsz) X(cuCtxSynchronize) X(cuEventSynchronize) X(cuMemPoolTrimTo) X(cuDeviceGraphMemTrim)

/* Numbers are stable from release to release, and older headers lack these names. */
enum { CBID_CTX_SYNCHRONIZE_V2 = 800 };
#if CUDA_VERSION >= 13000
_Static_assert(CBID_CTX_SYNCHRONIZE_V2 == (int)CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2, "see cupti_driver_cbid.h");
#endif

#define CBID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define CASE(name, ...) case CBID(name): { const name##_params *p = parameters; return (struct gpu_request){__VA_ARGS__}; }
#define STREAM_CASE(name, ...) CASE(name, __VA_ARGS__) CASE(name##_ptsz, __VA_ARGS__, .per_thread_stream = true)
#define LIST(name, ...) CBID(name),
#define STREAM_LIST(name, ...) CBID(name), CBID(name##_ptsz),

static struct gpu_request request_for(CUpti_CallbackId id, const void *parameters) {
    switch (id) {
        MEMORY_CALLS(CASE)
        STREAM_CALLS(STREAM_CASE)
    default:
        return (struct gpu_request){GPU_SETTLE, HERE};
    }
}

static const CUpti_CallbackId watched[] = {MEMORY_CALLS(LIST) STREAM_CALLS(STREAM_LIST) SETTLING_CALLS(LIST)};
// clang-format on

static bool is_watched[CUPTI_MAX_CALL_ID];

static bool watch(CUpti_CallbackId id) {
    is_watched[id] = true;
    return cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS;
}

/* Counts from 1. */
static atomic_uint subscription_number;

bool cuda_enable_callbacks(void) {
    subscription_number++;
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (!watch(watched[i]))
            return false;
    watch(CBID_CTX_SYNCHRONIZE_V2);
    cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                              CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
#if CUPTI_API_VERSION >= 21
    cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
#endif
    return true;
}

/* Only the outermost call counts: what the driver or we do inside it is part of it. A call whose subscription
 * has ended never reports its exit, so this is the number of that subscription, or 0 outside a call. */
static THREAD_LOCAL unsigned open_call;

static enum gpu_outcome outcome_of(CUresult result) {
    if (result == CUDA_SUCCESS)
        return GPU_SUCCEEDED;
    return result == CUDA_ERROR_OUT_OF_MEMORY ? GPU_OUT_OF_MEMORY : GPU_FAILED;
}

static void on_call(CUpti_CallbackId id, const CUpti_CallbackData *data) {
    /* A subscription can begin or end in the middle of a call, so each call carries its own mark. */
    enum { ENTERED = 0x6d656d70 };
    struct gpu_call *call = recorder_thread_scratch(sizeof *call);
    if (!call)
        return;
    bool is_in_call = open_call == subscription_number;
    if (data->callbackSite == CUPTI_API_ENTER) {
        *data->correlationData = is_in_call ? 0 : ENTERED;
        if (is_in_call)
            return;
        open_call = subscription_number;
        cuda_call_context = data->context;
        call->request = request_for(id, data->functionParams);
        if (call->request.per_thread_stream && !call->request.stream)
            call->request.stream = CU_STREAM_PER_THREAD;
        gpu_enter(&cuda_vendor, call);
    } else if (*data->correlationData == ENTERED && is_in_call) {
        CUresult result = *(const CUresult *)data->functionReturnValue;
        gpu_exit(&cuda_vendor, call, outcome_of(result));
        open_call = 0;
    }
}

void cuda_on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *data) {
    cuda_streams_notice(id, data);
    if (id < CUPTI_MAX_CALL_ID && is_watched[id])
        on_call(id, data);
}

/* The driver holds its own locks here, so it is not called. */
void cuda_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data) {
    uint32_t number;
    cuda_streams_forget_pools();
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED && cupti.cuptiGetDeviceId(data->context, &number) == CUPTI_SUCCESS)
        recorder_describe_device((struct device_key){DEVICE_CUDA, (int)number},
                                 &(struct device_description){.creates_context = true});
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING &&
             cupti.cuptiGetContextId(data->context, &number) == CUPTI_SUCCESS)
        gpu_context_destroyed(&cuda_vendor, (uint64_t)number + 1);
}
