/* A simulated libcuda.so.1. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cuda_private.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, clang-analyzer-unix.Malloc*)

struct sim_tracer sim_tracer;

static struct CUctx_st primaries[SIM_DEVICES];
static CUmemoryPool current_pools[SIM_DEVICES];
static _Thread_local CUcontext current;
static _Thread_local uint32_t correlation;
_Thread_local unsigned sim_callback_depth;

static _Thread_local CUstreamCaptureMode capture_mode;
static atomic_int global_captures;
static atomic_bool is_capture_spoiled;

static void count_query(void) {
    if (sim_callback_depth)
        sim_counts[SIM_QUERIES_IN_CALLBACKS]++;
}

void sim_unsafe_call(void) {
    if (global_captures && capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
        is_capture_spoiled = true;
}

/* With CUDA_VISIBLE_DEVICES=1, the second GPU is the only one, and so is device 0. */
static int first_visible(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && strcmp(visible, "1") == 0 ? 1 : 0;
}

static int count_devices(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!sim_has_devices() || (visible && visible[0] != '0' + first_visible()))
        return 0;
    return visible && !visible[1] ? 1 : SIM_DEVICES;
}

bool sim_cuda_has_devices(void) {
    return count_devices() > 0;
}

void sim_call_enter(struct sim_call *call) {
    static atomic_uint calls;
    count_query();
    call->outer_correlation = correlation;
    call->correlation = correlation = correlation ? correlation : ++calls;
    if (sim_tracer.on_call)
        sim_tracer.on_call(call, CUPTI_API_ENTER, current);
}

void sim_call_exit(struct sim_call *call) {
    if (sim_tracer.on_call)
        sim_tracer.on_call(call, CUPTI_API_EXIT, current);
    correlation = call->outer_correlation;
}

uint32_t sim_correlation(void) {
    return correlation;
}

#define UNWRAP(...) __VA_ARGS__
/* A traced call: `arguments` fill the real header's parameter struct, and the rest is its result. */
#define TRACED(name, parameters, arguments, ...)                                                                       \
    CUresult name parameters {                                                                                         \
        name##_params given = {UNWRAP arguments};                                                                      \
        struct sim_call call = {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name, &given};            \
        sim_call_enter(&call);                                                                                         \
        call.result = (__VA_ARGS__);                                                                                   \
        sim_call_exit(&call);                                                                                          \
        return call.result;                                                                                            \
    }
#define PLAIN(name, parameters, ...)                                                                                   \
    CUresult name parameters {                                                                                         \
        count_query();                                                                                                 \
        (void)(__VA_ARGS__);                                                                                           \
        return CUDA_SUCCESS;                                                                                           \
    }
#define OK(effect) ((void)(effect), CUDA_SUCCESS)
#define VALID(condition) ((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)
#define STREAM(handle) sim_stream(handle, current ? current->device : 0)

static atomic_bool is_initialized;

CUresult cuInit(unsigned flags) {
    static atomic_bool started;
    is_initialized = true;
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    void *library = tool && !atomic_exchange(&started, true) ? dlopen(tool, RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*inject)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (inject)
        inject();
    return sim_cuda_has_devices() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static CUresult not_simulated(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetProcAddress_v2(const char *symbol, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    char newer[128];
    snprintf(newer, sizeof newer, "%s_v2", symbol);
    *function = dlsym(self, newer) ? dlsym(self, newer) : dlsym(self, symbol);
    *function = *function ? *function : (void *)not_simulated;
    if (status)
        *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return CUDA_SUCCESS;
}

static CUresult retain_primary(CUcontext *context, int device) {
    static atomic_uint ids;
    *context = &primaries[device];
    if (!primaries[device].references++) {
        primaries[device] = (struct CUctx_st){++ids, device, 1};
        if (sim_tracer.on_context)
            sim_tracer.on_context(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, *context);
    }
    return CUDA_SUCCESS;
}

static void reset_primary(int device) {
    if (sim_tracer.on_context)
        sim_tracer.on_context(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &primaries[device]);
    sim_destroy_context(&primaries[device]);
    primaries[device].references = 0;
}

/* It takes $SIM_ALLOC_US, since a real driver must map pages, and is far slower here than at a launch. */
static CUresult allocate(void *out, int device, uint64_t size_bytes, const void *context) {
    uint64_t takes_us = sim_setting("SIM_ALLOC_US", 0);
    if (takes_us)
        usleep((useconds_t)takes_us);
    const struct sim_memory *memory = out && size_bytes ? sim_allocate(device, size_bytes, context, NULL) : NULL;
    if (memory)
        memcpy(out, &memory->address, sizeof memory->address);
    return memory ? CUDA_SUCCESS : out && size_bytes ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_VALUE;
}

#define ON_DEVICE(out, size_bytes)                                                                                     \
    (current ? allocate(out, current->device, size_bytes, current) : CUDA_ERROR_INVALID_CONTEXT)

static CUresult ordered(CUdeviceptr *out, size_t size, CUmemoryPool pool, CUstream stream) {
    return (*out = sim_allocate_ordered(STREAM(stream), size, (struct sim_pool *)pool)) ? CUDA_SUCCESS
                                                                                        : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult retain_handle(CUmemGenericAllocationHandle *handle, void *address) {
    struct sim_memory *physical = sim_find((uintptr_t)address);
    if (physical) {
        physical->references++;
        *handle = physical->address;
    }
    return VALID(physical);
}

static CUresult begin_capture(struct sim_stream *stream, CUstreamCaptureMode mode) {
    stream->capture = calloc(1, sizeof *stream->capture);
    stream->capture->is_global = mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    global_captures += stream->capture->is_global;
    return CUDA_SUCCESS;
}

static CUresult end_capture(struct sim_stream *stream, CUgraph *graph) {
    *graph = (CUgraph)stream->capture;
    global_captures -= stream->capture->is_global;
    stream->capture = NULL;
    return atomic_exchange(&is_capture_spoiled, false) ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static void exchange_capture_mode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode old = capture_mode;
    capture_mode = *mode;
    *mode = old;
}

/* It takes $SIM_MEMORY_QUERY_US, since 8 ms has been reported. */
static CUresult memory_info(size_t *free_bytes, size_t *total) {
    if (!current)
        return CUDA_ERROR_INVALID_CONTEXT;
    sim_counts[SIM_MEMORY_QUERIES]++;
    sim_unsafe_call();
    uint64_t takes_us = sim_setting("SIM_MEMORY_QUERY_US", 0);
    if (takes_us)
        usleep((useconds_t)takes_us);
    *free_bytes = sim_free_bytes(current->device);
    *total = sim_total_bytes();
    return CUDA_SUCCESS;
}

static uint64_t pool_attribute(const struct sim_pool *pool, CUmemPool_attribute attribute) {
    switch (attribute) {
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
        return pool->reserved_bytes;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
        return pool->most_reserved_bytes;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
        return pool->used_bytes;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
        return pool->most_used_bytes;
    default:
        return 0;
    }
}

/* Those of an H100, and 0 for the rest. */
static const int device_attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 49152,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 232448,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
    [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
    [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
    [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
    [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1,
};

static CUresult launch(CUfunction kernel, const CUlaunchConfig *how) {
    sim_submit(STREAM(how->hStream), (struct sim_work){SIM_KERNEL, .name = (const char *)kernel,
                                                       .grid = {how->gridDimX, how->gridDimY, how->gridDimZ},
                                                       .block = {how->blockDimX, how->blockDimY, how->blockDimZ}});
    return CUDA_SUCCESS;
}

static CUresult instantiate(CUgraphExec *out, CUgraph graph, unsigned long long flags) {
    struct sim_graph *copy = memcpy(malloc(sizeof *copy), graph, sizeof *copy);
    copy->frees_on_launch = flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    *out = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

/* The device keeps no data, but a few bytes that are read straight back are right. Accelerate does that to shapes. */
static _Thread_local struct {
    CUdeviceptr address;
    size_t size;
    uint64_t end_ns;
    unsigned char bytes[64];
} last_upload;

static void read_back(void *to, CUdeviceptr from, size_t size, const struct sim_stream *stream) {
    if (from == last_upload.address && size == last_upload.size && stream->busy_until_ns == last_upload.end_ns)
        memcpy(to, last_upload.bytes, size);
    else
        memset(to, 0, size);
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    const struct sim_memory *target = sim_find(to), *source = sim_find(from);
    bool to_host = !sim_is_on_device(to), from_host = !sim_is_on_device(from);
    enum sim_direction direction = to_host                                                ? SIM_TO_HOST
                                   : from_host                                            ? SIM_TO_DEVICE
                                   : target && source && target->device != source->device ? SIM_PEER
                                                                                          : SIM_WITHIN;
    if (to_host && to)
        read_back((void *)(uintptr_t)to, from, size, STREAM(stream));
    sim_submit(STREAM(stream), (struct sim_work){SIM_COPY, direction, .bytes = size});
    if (direction == SIM_TO_DEVICE && from && size <= sizeof last_upload.bytes) {
        last_upload.address = to;
        last_upload.size = size;
        last_upload.end_ns = STREAM(stream)->busy_until_ns;
        memcpy(last_upload.bytes, (const void *)(uintptr_t)from, size);
    }
    return CUDA_SUCCESS;
}

// clang-format off
PLAIN(cuDriverGetVersion, (int *version), *version = CUDA_VERSION)
CUresult cuDeviceGetCount(int *count) {
    count_query();
    *count = count_devices();
    return is_initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}
PLAIN(cuDeviceGet, (CUdevice *device, int index), *device = index)
PLAIN(cuDeviceGetName, (char *name, int room, CUdevice device), snprintf(name, (size_t)room, "Simulated CUDA GPU"))
PLAIN(cuDeviceGetUuid_v2, (CUuuid *uuid, CUdevice device), memset(uuid, 0xa0 + first_visible() + device, sizeof *uuid))
PLAIN(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device), *value = attribute < CU_DEVICE_ATTRIBUTE_MAX ? device_attributes[attribute] : 0)
PLAIN(cuDeviceTotalMem_v2, (size_t *bytes, CUdevice device), *bytes = sim_total_bytes())
PLAIN(cuGetErrorString, (CUresult error, const char **text), *text = "simulated error")
PLAIN(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active), *flags = 0, *active = primaries[device].references > 0)
PLAIN(cuGetErrorName, (CUresult error, const char **text), *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_SIMULATED")
PLAIN(cuDevicePrimaryCtxSetFlags_v2, (CUdevice device, unsigned flags), 0)
PLAIN(cuDevicePrimaryCtxRelease_v2, (CUdevice device), 0)
PLAIN(cuDeviceGetPCIBusId, (char *id, int room, CUdevice device), snprintf(id, (size_t)room, "0000:%02x:00.0", device + 1))
PLAIN(cuDeviceCanAccessPeer, (int *can, CUdevice device, CUdevice peer), *can = 0)
PLAIN(cuCtxGetStreamPriorityRange, (int *least, int *most), *least = 0, *most = -5)
PLAIN(cuStreamCreateWithPriority, (CUstream *stream, unsigned flags, int priority), *stream = (CUstream)sim_new_stream(current->device))
PLAIN(cuStreamDestroy_v2, (CUstream stream), 0)
PLAIN(cuStreamQuery, (CUstream stream), 0)
PLAIN(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), 0)
PLAIN(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *argument), function(argument))
PLAIN(cuEventCreate, (CUevent *event, unsigned flags), *event = malloc(1))
PLAIN(cuEventDestroy_v2, (CUevent event), free(event))
PLAIN(cuEventRecord, (CUevent event, CUstream stream), 0)
PLAIN(cuEventQuery, (CUevent event), 0)
PLAIN(cuEventSynchronize, (CUevent event), 0)
PLAIN(cuCtxSetCurrent, (CUcontext context), current = context)
PLAIN(cuCtxGetCurrent, (CUcontext *context), *context = current)
PLAIN(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode), exchange_capture_mode(mode))
PLAIN(cuStreamCreate, (CUstream *stream, unsigned flags), *stream = (CUstream)sim_new_stream(current->device))
PLAIN(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status), *status = STREAM(stream)->capture != NULL)
PLAIN(cuCtxGetDevice, (CUdevice *device), *device = current->device)
PLAIN(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction kernel), *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? 32 : 0)
PLAIN(cuFuncSetAttribute, (CUfunction kernel, CUfunction_attribute attribute, int value), 0)
PLAIN(cuFuncSetCacheConfig, (CUfunction kernel, CUfunc_cache configuration), 0)
PLAIN(cuModuleLoad, (CUmodule *module, const char *path), *module = (CUmodule)path)
PLAIN(cuCtxGetLimit, (size_t *value, CUlimit limit), *value = 0)
PLAIN(cuCtxSetLimit, (CUlimit limit, size_t value), 0)
PLAIN(cuModuleUnload, (CUmodule module), 0)
PLAIN(cuModuleLoadData, (CUmodule *module, const void *image), *module = (CUmodule)image)
PLAIN(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name), *function = (CUfunction)strdup(name))
PLAIN(cuMemAddressReserve, (CUdeviceptr *out, size_t size, size_t alignment, CUdeviceptr wish, unsigned long long flags), *out = sim_reserve_addresses(size))
PLAIN(cuMemAddressFree, (CUdeviceptr address, size_t size), 0)
PLAIN(cuMemSetAccess, (CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count), 0)
PLAIN(cuMemGetAllocationGranularity, (size_t *step, const CUmemAllocationProp *properties, CUmemAllocationGranularity_flags flags), *step = 2 << 20)
PLAIN(cuMemPoolCreate, (CUmemoryPool *pool, const CUmemPoolProps *properties), *pool = calloc(1, sizeof(struct sim_pool)), ((struct sim_pool *)*pool)->device = properties->location.id)
PLAIN(cuDeviceGetDefaultMemPool, (CUmemoryPool *pool, CUdevice device), *pool = (CUmemoryPool)sim_default_pool(device))
PLAIN(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && (((struct sim_pool *)pool)->kept_bytes = *(uint64_t *)value))
PLAIN(cuMemPoolSetAccess, (CUmemoryPool pool, const CUmemAccessDesc *access, size_t count), 0)
PLAIN(cuCtxSynchronize, (void), sim_synchronize(NULL))
PLAIN(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), *(uint64_t *)value = pool_attribute((struct sim_pool *)pool, attribute))
PLAIN(cuDeviceGetGraphMemAttribute, (CUdevice device, CUgraphMem_attribute attribute, void *value), *(uint64_t *)value = attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT ? sim_graph_pool(device)->reserved_bytes : 0)
PLAIN(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *type), *type = (CUgraphNodeType[]){CU_GRAPH_NODE_TYPE_KERNEL, CU_GRAPH_NODE_TYPE_MEMCPY, CU_GRAPH_NODE_TYPE_MEMSET, CU_GRAPH_NODE_TYPE_MEM_ALLOC, CU_GRAPH_NODE_TYPE_MEM_FREE}[((struct sim_work *)node)->kind])
PLAIN(cuGraphMemAllocNodeGetParams, (CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *out), *out = (CUDA_MEM_ALLOC_NODE_PARAMS){.poolProps.location.id = ((struct sim_work *)node)->device, .bytesize = ((struct sim_work *)node)->bytes, .dptr = ((struct sim_work *)node)->address})
PLAIN(cuGraphMemFreeNodeGetParams, (CUgraphNode node, CUdeviceptr *out), *out = ((struct sim_work *)node)->address)

TRACED(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), (context, device), retain_primary(context, device))
TRACED(cuDevicePrimaryCtxReset_v2, (CUdevice device), (device), OK(reset_primary(device)))
TRACED(cuMemGetInfo_v2, (size_t *free_bytes, size_t *total), (free_bytes, total), memory_info(free_bytes, total))
TRACED(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode), (stream, mode), begin_capture(STREAM(stream), mode))
TRACED(cuStreamEndCapture, (CUstream stream, CUgraph *graph), (stream, graph), end_capture(STREAM(stream), graph))
TRACED(cuDeviceSetMemPool, (CUdevice device, CUmemoryPool pool), (device, pool), OK(current_pools[device] = pool))
TRACED(cuLaunchKernelEx, (const CUlaunchConfig *how, CUfunction kernel, void **values, void **extra), (how, kernel, values, extra), launch(kernel, how))
TRACED(cuMemAlloc_v2, (CUdeviceptr *out, size_t size), (out, size), ON_DEVICE(out, size))
TRACED(cuMemAllocManaged, (CUdeviceptr *out, size_t size, unsigned flags), (out, size, flags), ON_DEVICE(out, size))
TRACED(cuMemAllocPitch_v2, (CUdeviceptr *out, size_t *pitch, size_t width, size_t height, unsigned element), (out, pitch, width, height, element), *pitch = (width + SIM_PITCH - 1) / SIM_PITCH * SIM_PITCH, ON_DEVICE(out, *pitch * height))
TRACED(cuMemFree_v2, (CUdeviceptr address), (address), VALID(!address || (sim_find(address) && sim_find(address)->device != SIM_HOST && sim_release(address))))
TRACED(cuMemHostAlloc, (void **out, size_t size, unsigned flags), (out, size, flags), allocate(out, SIM_HOST, size, current))
TRACED(cuMemFreeHost, (void *address), (address), VALID(sim_find((uintptr_t)address) && sim_find((uintptr_t)address)->device == SIM_HOST && sim_release((uintptr_t)address)))
TRACED(cuMemHostRegister_v2, (void *address, size_t size, unsigned flags), (address, size, flags), CUDA_SUCCESS)
TRACED(cuMemHostUnregister, (void *address), (address), CUDA_SUCCESS)
TRACED(cuArray3DCreate_v2, (CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape), (out, shape), ON_DEVICE(out, shape->Width * shape->NumChannels))
TRACED(cuArrayDestroy, (CUarray array), (array), VALID(sim_release((uintptr_t)array)))
TRACED(cuMipmappedArrayCreate, (CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels), (out, shape, levels), ON_DEVICE(out, shape->Width * levels))
TRACED(cuMipmappedArrayDestroy, (CUmipmappedArray array), (array), VALID(sim_release((uintptr_t)array)))
TRACED(cuMemAllocAsync, (CUdeviceptr *out, size_t size, CUstream stream), (out, size, stream), ordered(out, size, current_pools[STREAM(stream)->device], stream))
TRACED(cuMemAllocFromPoolAsync, (CUdeviceptr *out, size_t size, CUmemoryPool pool, CUstream stream), (out, size, pool, stream), ordered(out, size, pool, stream))
TRACED(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), (address, stream), VALID(sim_release_ordered(STREAM(stream), address)))
TRACED(cuMemPoolDestroy, (CUmemoryPool pool), (pool), OK(sim_trim((struct sim_pool *)pool)))
TRACED(cuDeviceGraphMemTrim, (CUdevice device), (device), OK(sim_trim(sim_graph_pool(device))))
TRACED(cuMemCreate, (CUmemGenericAllocationHandle *out, size_t size, const CUmemAllocationProp *properties, unsigned long long flags), (out, size, properties, flags), allocate(out, properties->location.id, size, NULL))
TRACED(cuMemRetainAllocationHandle, (CUmemGenericAllocationHandle *out, void *address), (out, address), retain_handle(out, address))
TRACED(cuMemRelease, (CUmemGenericAllocationHandle handle), (handle), VALID(sim_release(handle)))
TRACED(cuMemMap, (CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags), (address, size, offset, handle, flags), OK(sim_map(address, sim_find(handle))))
TRACED(cuMemUnmap, (CUdeviceptr address, size_t size), (address, size), OK(sim_unmap(address, size)))
TRACED(cuGraphInstantiateWithFlags, (CUgraphExec *out, CUgraph graph, unsigned long long flags), (out, graph, flags), instantiate(out, graph, flags))
TRACED(cuGraphLaunch, (CUgraphExec graph, CUstream stream), (graph, stream), VALID(sim_launch_graph(STREAM(stream), (struct sim_graph *)graph)))
TRACED(cuGraphExecDestroy, (CUgraphExec graph), (graph), OK(free(graph)))
TRACED(cuStreamSynchronize, (CUstream stream), (stream), OK(sim_synchronize(STREAM(stream))))
TRACED(cuCtxSynchronize_v2, (CUcontext context), (context), OK(sim_synchronize(NULL)))
TRACED(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream), (to, from, size, stream), copy(to, from, size, stream))
TRACED(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t size, CUstream stream), (to, value, size, stream), OK(sim_submit(STREAM(stream), (struct sim_work){SIM_FILL, .bytes = size})))
TRACED(cuLaunchKernel, (CUfunction kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, CUstream stream, void **values, void **extra),
       (kernel, gx, gy, gz, bx, by, bz, shared, stream, values, extra),
       launch(kernel, &(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared, stream}))
PLAIN(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t size, CUstream stream), copy(to, (uintptr_t)from, size, stream))
// clang-format on

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
    count_query();
    struct sim_graph *graph = (struct sim_graph *)handle;
    for (size_t i = 0; nodes && i < graph->count && i < *count; i++)
        nodes[i] = (CUgraphNode)&graph->nodes[i];
    *count = graph->count;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    count_query();
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
        *(CUdeviceptr *)value = address;
        return VALID(sim_is_on_device(address));
    }
    const struct sim_memory *memory = sim_find(address);
    if (memory && attribute == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE)
        *(struct sim_pool **)value = memory->pool;
    else if (memory && attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)value = memory->device;
    else if (memory)
        *(unsigned *)value = memory->device == SIM_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    return VALID(memory);
}
// NOLINTEND(misc-unused-parameters, clang-analyzer-unix.Malloc*)
