/* A simulated libcudart, on top of the simulated driver. It has what the tests' programs and PyTorch call. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "cuda_private.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, clang-analyzer-unix.Malloc*)

CUresult cuCtxSynchronize_v2(CUcontext context);

static _Thread_local int device;
static _Thread_local cudaError_t last_error;
static _Thread_local CUcontext bound;
static struct map kernel_names;

/* As in the real runtime, the first call that needs a context creates it. */
static void bind_context(void) {
    if (bound && bound->references && bound->device == device)
        return;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&bound, device);
    cuCtxSetCurrent(bound);
}

/* The driver's error numbers that occur here are the runtime's too. */
static cudaError_t keep(CUresult result) {
    last_error = result ? (cudaError_t)result : last_error;
    return (cudaError_t)result;
}

#define CALL(name, parameters, ...)                                                                                    \
    cudaError_t name parameters {                                                                                      \
        bind_context();                                                                                                \
        return keep(__VA_ARGS__);                                                                                      \
    }
#define TRACED(name, version, parameters, ...)                                                                         \
    cudaError_t name parameters {                                                                                      \
        bind_context();                                                                                                \
        struct sim_call call = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_##version,              \
                                #name "_" #version};                                                                   \
        sim_call_enter(&call);                                                                                         \
        call.result = (__VA_ARGS__);                                                                                   \
        sim_call_exit(&call);                                                                                          \
        return keep(call.result);                                                                                      \
    }
#define PLAIN(name, parameters, ...)                                                                                   \
    cudaError_t name parameters {                                                                                      \
        (void)(__VA_ARGS__);                                                                                           \
        return cudaSuccess;                                                                                            \
    }
#define ADDRESS(pointer) ((CUdeviceptr)(uintptr_t)(pointer))

static CUDA_ARRAY3D_DESCRIPTOR shape_of(const struct cudaChannelFormatDesc *texel, struct cudaExtent extent) {
    CUarray_format format = texel->x == 8    ? CU_AD_FORMAT_UNSIGNED_INT8
                            : texel->x == 16 ? CU_AD_FORMAT_HALF
                                             : CU_AD_FORMAT_FLOAT;
    return (CUDA_ARRAY3D_DESCRIPTOR){extent.width, extent.height, extent.depth, format,
                                     1 + !!texel->y + !!texel->z + !!texel->w};
}

static CUresult launch(const void *kernel, dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    return cuLaunchKernel((CUfunction)(uintptr_t)map_get(&kernel_names, (uintptr_t)kernel), grid.x, grid.y, grid.z,
                          block.x, block.y, block.z, (unsigned)shared, stream, NULL, NULL);
}

static void describe(struct cudaDeviceProp *out) {
    *out = (struct cudaDeviceProp){.name = "Simulated CUDA GPU",
                                   .totalGlobalMem = sim_total_bytes(),
                                   .major = 9,
                                   .warpSize = 32,
                                   .multiProcessorCount = 132,
                                   .maxThreadsPerBlock = 1024,
                                   .maxThreadsPerMultiProcessor = 2048,
                                   .maxThreadsDim = {1024, 1024, 64},
                                   .maxGridSize = {INT32_MAX, 65535, 65535},
                                   .sharedMemPerBlock = 49152,
                                   .sharedMemPerBlockOptin = 232448,
                                   .sharedMemPerMultiprocessor = 233472,
                                   .regsPerBlock = 65536,
                                   .regsPerMultiprocessor = 65536,
                                   .maxBlocksPerMultiProcessor = 32};
}

static CUresult capture_info(cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                             cudaGraph_t *graph) {
    struct sim_graph *capture = sim_stream(stream, device)->capture;
    if (id)
        *id = (uintptr_t)capture;
    if (graph)
        *graph = (cudaGraph_t)capture;
    return cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status);
}

/* It needs no context, and is traced like any other call. */
cudaError_t cudaGetDevice(int *out) {
    struct sim_call call = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, "cudaGetDevice"};
    sim_call_enter(&call);
    *out = device;
    sim_call_exit(&call);
    return cudaSuccess;
}

/* An event completes only when something waits for the device, so that a free can be seen to wait. */
static _Atomic uint64_t synchronizations = 1;
#define EVENT(handle) (*(uint64_t *)(handle))

// clang-format off
PLAIN(cudaGetDeviceCount, (int *count), cuInit(0), cuDeviceGetCount(count))
PLAIN(cudaSetDevice, (int index), device = index, bind_context())
PLAIN(cudaGetDeviceProperties, (struct cudaDeviceProp *out, int index), describe(out))
PLAIN(cudaDeviceGetAttribute, (int *value, enum cudaDeviceAttr attribute, int index), cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, index))
PLAIN(cudaDriverGetVersion, (int *version), *version = CUDA_VERSION)
PLAIN(cudaRuntimeGetVersion, (int *version), *version = CUDA_VERSION)
PLAIN(cudaDeviceGetStreamPriorityRange, (int *least, int *most), *least = 0, *most = -5)
PLAIN(cudaDeviceCanAccessPeer, (int *can, int index, int peer), *can = 0)
PLAIN(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode *mode), cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode))
PLAIN(cudaFuncGetAttributes, (struct cudaFuncAttributes *out, const void *kernel), *out = (struct cudaFuncAttributes){.maxThreadsPerBlock = 1024, .ptxVersion = 90, .binaryVersion = 90})
PLAIN(cudaFuncSetAttribute, (const void *kernel, enum cudaFuncAttribute attribute, int value), 0)
PLAIN(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, const void *kernel, int size, size_t shared), *blocks = 2)
PLAIN(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, (int *blocks, const void *kernel, int size, size_t shared, unsigned flags), *blocks = 2)
PLAIN(cudaPointerGetAttributes, (struct cudaPointerAttributes *out, const void *pointer), *out = (struct cudaPointerAttributes){.type = sim_is_on_device(ADDRESS(pointer)) ? cudaMemoryTypeDevice : sim_find(ADDRESS(pointer)) ? cudaMemoryTypeHost : cudaMemoryTypeUnregistered})
PLAIN(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned flags), *event = calloc(1, sizeof(uint64_t)))
PLAIN(cudaEventDestroy, (cudaEvent_t event), free(event))
PLAIN(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), EVENT(event) = synchronizations)
PLAIN(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned flags), EVENT(event) = synchronizations)
PLAIN(cudaEventSynchronize, (cudaEvent_t event), EVENT(event) = 0)
PLAIN(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags), 0)
PLAIN(cudaEventElapsedTime, (float *ms, cudaEvent_t start, cudaEvent_t end), *ms = 1)
PLAIN(cudaGraphDestroy, (cudaGraph_t graph), 0)
PLAIN(cudaDeviceGetDefaultMemPool, (cudaMemPool_t *pool, int index), *pool = (cudaMemPool_t)sim_default_pool(index))
PLAIN(cudaMemPoolSetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value), attribute == cudaMemPoolAttrReleaseThreshold && (((struct sim_pool *)pool)->kept_bytes = *(uint64_t *)value))
PLAIN(cudaMemPoolTrimTo, (cudaMemPool_t pool, size_t kept), sim_trim((struct sim_pool *)pool))
CALL(cudaMemPoolGetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value), cuMemPoolGetAttribute(pool, (CUmemPool_attribute)attribute, value))
CALL(cudaDeviceSetMemPool, (int index, cudaMemPool_t pool), cuDeviceSetMemPool(index, pool))
CALL(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count), cuGraphGetNodes(graph, nodes, count))
CALL(cudaGraphInstantiate, (cudaGraphExec_t *out, cudaGraph_t graph, unsigned long long flags), cuGraphInstantiateWithFlags(out, graph, flags))
CALL(cudaEventQuery, (cudaEvent_t event), EVENT(event) < synchronizations ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY)
CALL(cudaGetDriverEntryPointByVersion, (const char *symbol, void **function, unsigned version, unsigned long long flags, enum cudaDriverEntryPointQueryResult *status), cuGetProcAddress(symbol, function, (int)version, flags, (CUdriverProcAddressQueryResult *)status))
CALL(cudaDeviceReset, (void), cuDevicePrimaryCtxReset(device))
CALL(cudaMemGetInfo, (size_t *free_bytes, size_t *total), cuMemGetInfo(free_bytes, total))
CALL(cudaMallocManaged, (void **out, size_t size, unsigned flags), cuMemAllocManaged((CUdeviceptr *)out, size, flags))
CALL(cudaMallocPitch, (void **out, size_t *pitch, size_t width, size_t height), cuMemAllocPitch((CUdeviceptr *)out, pitch, width, height, 4))
CALL(cudaHostAlloc, (void **out, size_t size, unsigned flags), cuMemHostAlloc(out, size, flags))
CALL(cudaFreeHost, (void *pointer), cuMemFreeHost(pointer))
CALL(cudaHostRegister, (void *pointer, size_t size, unsigned flags), cuMemHostRegister(pointer, size, flags))
CALL(cudaHostUnregister, (void *pointer), cuMemHostUnregister(pointer))
CALL(cudaMallocArray, (cudaArray_t *out, const struct cudaChannelFormatDesc *texel, size_t width, size_t height, unsigned flags), cuArray3DCreate((CUarray *)out, (CUDA_ARRAY3D_DESCRIPTOR[]){shape_of(texel, (struct cudaExtent){width, height, 0})}))
CALL(cudaFreeArray, (cudaArray_t array), cuArrayDestroy((CUarray)array))
CALL(cudaMallocMipmappedArray, (cudaMipmappedArray_t *out, const struct cudaChannelFormatDesc *texel, struct cudaExtent extent, unsigned levels, unsigned flags), cuMipmappedArrayCreate((CUmipmappedArray *)out, (CUDA_ARRAY3D_DESCRIPTOR[]){shape_of(texel, extent)}, levels))
CALL(cudaFreeMipmappedArray, (cudaMipmappedArray_t array), cuMipmappedArrayDestroy((CUmipmappedArray)array))
CALL(cudaMallocAsync, (void **out, size_t size, cudaStream_t stream), cuMemAllocAsync((CUdeviceptr *)out, size, stream))
CALL(cudaMallocFromPoolAsync, (void **out, size_t size, cudaMemPool_t pool, cudaStream_t stream), cuMemAllocFromPoolAsync((CUdeviceptr *)out, size, pool, stream))
CALL(cudaFreeAsync, (void *pointer, cudaStream_t stream), cuMemFreeAsync(ADDRESS(pointer), stream))
CALL(cudaMemPoolCreate, (cudaMemPool_t *pool, const struct cudaMemPoolProps *properties), cuMemPoolCreate(pool, (const CUmemPoolProps *)properties))
CALL(cudaMemPoolDestroy, (cudaMemPool_t pool), cuMemPoolDestroy(pool))
CALL(cudaDeviceGraphMemTrim, (int index), cuDeviceGraphMemTrim(index))
CALL(cudaStreamCreate, (cudaStream_t *stream), cuStreamCreate(stream, 0))
CALL(cudaStreamCreateWithPriority, (cudaStream_t *stream, unsigned flags, int priority), cuStreamCreate(stream, flags))
CALL(cudaStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *status), cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status))
CALL(cudaStreamGetCaptureInfo, (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id, cudaGraph_t *graph, const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges, size_t *count), capture_info(stream, status, id, graph))
CALL(cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode), cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode))
CALL(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *graph), cuStreamEndCapture(stream, graph))
CALL(cudaGraphInstantiateWithFlags, (cudaGraphExec_t *out, cudaGraph_t graph, unsigned long long flags), cuGraphInstantiateWithFlags(out, graph, flags))
CALL(cudaGraphExecDestroy, (cudaGraphExec_t graph), cuGraphExecDestroy(graph))
TRACED(cudaMalloc, v3020, (void **out, size_t size), size ? cuMemAlloc((CUdeviceptr *)out, size) : (*out = NULL, CUDA_SUCCESS))
TRACED(cudaFree, v3020, (void *pointer), pointer ? cuMemFree(ADDRESS(pointer)) : CUDA_SUCCESS)
TRACED(cudaGraphLaunch, v10000, (cudaGraphExec_t graph, cudaStream_t stream), cuGraphLaunch(graph, stream))
TRACED(cudaStreamSynchronize, v3020, (cudaStream_t stream), cuStreamSynchronize(stream))
TRACED(cudaDeviceSynchronize, v3020, (void), atomic_fetch_add(&synchronizations, 1), cuCtxSynchronize_v2(NULL))
TRACED(cudaMemcpyAsync, v3020, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream), cuMemcpyAsync(ADDRESS(to), ADDRESS(from), size, stream))
TRACED(cudaMemsetAsync, v3020, (void *to, int value, size_t size, cudaStream_t stream), cuMemsetD8Async(ADDRESS(to), (unsigned char)value, size, stream))
TRACED(cudaLaunchKernel, v7000, (const void *kernel, dim3 grid, dim3 block, void **values, size_t shared, cudaStream_t stream), launch(kernel, grid, block, shared, stream))
TRACED(cudaLaunchKernelExC, v11060, (const cudaLaunchConfig_t *how, const void *kernel, void **values), launch(kernel, how->gridDim, how->blockDim, how->dynamicSmemBytes, how->stream))

/* What nvcc's generated code calls. */
static _Thread_local cudaLaunchConfig_t pushed;
void **__cudaRegisterFatBinary(void *code) { return code; }
void __cudaRegisterFatBinaryEnd(void **code) {}
void __cudaUnregisterFatBinary(void **code) {}
void __cudaRegisterVar(void **code) {}
char __cudaInitModule(void **code) { return 0; }
void __cudaRegisterFunction(void **code, const char *stub, char *function, const char *name) { map_try_put(&kernel_names, (uintptr_t)stub, (uintptr_t)name); }
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) { pushed = (cudaLaunchConfig_t){grid, block, shared, stream}; return 0; }
PLAIN(__cudaPopCallConfiguration, (dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream), *grid = pushed.gridDim, *block = pushed.blockDim, *shared = pushed.dynamicSmemBytes, *stream = pushed.stream)
PLAIN(__cudaGetKernel, (const void **kernel, const void *stub), *kernel = stub)
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **values, size_t shared, cudaStream_t stream) { return cudaLaunchKernel(kernel, grid, block, values, shared, stream); }
// clang-format on

cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory" : "simulated error";
}
// NOLINTEND(misc-unused-parameters, clang-analyzer-unix.Malloc*)
