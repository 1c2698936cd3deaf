/* A simulated libamdhip64, with ROCTX and hipRTC. Like the older real ones, it overwrites the thread's last error at
 * every call, and calls some of its own entry points. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hip_private.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, clang-analyzer-unix.Malloc*)

static _Thread_local int device;
static _Thread_local hipError_t last_error;
static const char contexts[SIM_DEVICES];
static const struct sim_sdk *sdk;

static void start_sdk(void) {
    rocprofiler_register_library_api_table("hip", NULL, HIP_VERSION, (void *[]){(void *)&sdk}, 1, NULL);
}

static void trace(struct sim_traced *call, bool enters) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_sdk);
    if (sdk)
        (enters ? sdk->enter : sdk->exit)(call);
}

#define UNWRAP(...) __VA_ARGS__
/* `arguments` fill the SDK's own struct for the call. */
#define TRACED(name, parameters, arguments, ...)                                                                       \
    hipError_t name parameters {                                                                                       \
        rocprofiler_callback_tracing_hip_api_data_t data;                                                              \
        data.args.name = (__typeof__(data.args.name)){UNWRAP arguments};                                               \
        struct sim_traced call = {ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, ROCPROFILER_HIP_RUNTIME_API_ID_##name, \
                                  &data};                                                                              \
        trace(&call, true);                                                                                            \
        last_error = data.retval.hipError_t_retval = (__VA_ARGS__);                                                    \
        trace(&call, false);                                                                                           \
        return data.retval.hipError_t_retval;                                                                          \
    }
#define PLAIN(name, parameters, ...)                                                                                   \
    hipError_t name parameters {                                                                                       \
        (void)(__VA_ARGS__);                                                                                           \
        return last_error = hipSuccess;                                                                                \
    }
#define OK(effect) ((void)(effect), hipSuccess)
#define VALID(condition) ((condition) ? hipSuccess : hipErrorInvalidValue)
#define STREAM(handle) sim_stream(handle, device)
#define ADDRESS(pointer) ((uint64_t)(uintptr_t)(pointer))
#define NODE(handle) ((struct sim_work *)(handle))

static hipError_t allocate(void *out, int where, uint64_t size_bytes, const void *context) {
    const struct sim_memory *memory = sim_allocate(where, size_bytes, context, NULL);
    if (memory)
        memcpy(out, &memory->address, sizeof memory->address);
    return memory ? hipSuccess : hipErrorOutOfMemory;
}

#define ON_DEVICE(out, size_bytes) allocate(out, device, size_bytes, &contexts[device])

static hipError_t ordered(void **out, size_t size, hipMemPool_t pool, hipStream_t stream) {
    return (*out = (void *)(uintptr_t)sim_allocate_ordered(STREAM(stream), size, (struct sim_pool *)pool))
               ? hipSuccess
               : hipErrorOutOfMemory;
}

static hipError_t retain_handle(hipMemGenericAllocationHandle_t *handle, void *address) {
    struct sim_memory *physical = sim_find(ADDRESS(address));
    physical->references++;
    *handle = (hipMemGenericAllocationHandle_t)(uintptr_t)physical->address;
    return hipSuccess;
}

static hipError_t instantiate(hipGraphExec_t *out, hipGraph_t graph, unsigned long long flags) {
    struct sim_graph *copy = memcpy(malloc(sizeof *copy), graph, sizeof *copy);
    copy->frees_on_launch = flags & hipGraphInstantiateFlagAutoFreeOnLaunch;
    *out = (hipGraphExec_t)copy;
    return hipSuccess;
}

static hipError_t copy(void *to, const void *from, size_t size, hipStream_t stream) {
    if (to && !sim_is_on_device(ADDRESS(to)))
        memset(to, 0, size);
    enum sim_direction direction = !sim_is_on_device(ADDRESS(to))    ? SIM_TO_HOST
                                   : sim_is_on_device(ADDRESS(from)) ? SIM_WITHIN
                                                                     : SIM_TO_DEVICE;
    return OK(sim_submit(STREAM(stream), (struct sim_work){SIM_COPY, direction, .bytes = size}));
}

/* A kernel's handle is its name. */
static hipFunction_t add_kernel(const char *name) {
    name = strdup(name);
    if (sdk)
        sdk->add_kernel(name);
    return (hipFunction_t)name;
}

static void list_nodes(struct sim_graph *graph, hipGraphNode_t *nodes, size_t *count) {
    for (size_t i = 0; nodes && i < graph->count && i < *count; i++)
        nodes[i] = (hipGraphNode_t)&graph->nodes[i];
    *count = graph->count;
}

// clang-format off
PLAIN(hipGetDeviceCount, (int *count), *count = SIM_DEVICES)
PLAIN(hipSetDevice, (int index), device = index)
PLAIN(hipRuntimeGetVersion, (int *version), *version = HIP_VERSION)
PLAIN(hipDeviceGetName, (char *name, int room, hipDevice_t index), snprintf(name, (size_t)room, "Simulated HIP GPU"))
PLAIN(hipDeviceGetUuid, (hipUUID *uuid, hipDevice_t index), memset(uuid, 'a' + index, sizeof *uuid))
PLAIN(hipDeviceTotalMem, (size_t *bytes, hipDevice_t index), *bytes = sim_total_bytes())
PLAIN(hipMemGetInfo, (size_t *free_bytes, size_t *total), *free_bytes = sim_free_bytes(device), *total = sim_total_bytes())
PLAIN(hipThreadExchangeStreamCaptureMode, (hipStreamCaptureMode *mode), 0)
PLAIN(hipStreamCreate, (hipStream_t *stream), *stream = (hipStream_t)sim_new_stream(device))
PLAIN(hipStreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus *status), *status = STREAM(stream)->capture != NULL)
PLAIN(hipStreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode), STREAM(stream)->capture = calloc(1, sizeof(struct sim_graph)))
PLAIN(hipStreamEndCapture, (hipStream_t stream, hipGraph_t *graph), *graph = (hipGraph_t)STREAM(stream)->capture, STREAM(stream)->capture = NULL)
PLAIN(hipModuleLoadData, (hipModule_t *module, const void *image), *module = (hipModule_t)image)
PLAIN(hipModuleGetFunction, (hipFunction_t *function, hipModule_t module, const char *name), hipGetDevice(&(int){0}), *function = add_kernel(name))
PLAIN(hipMemAddressReserve, (void **out, size_t size, size_t alignment, void *wish, unsigned long long flags), *out = (void *)(uintptr_t)sim_reserve_addresses(size))
PLAIN(hipDeviceGetMemPool, (hipMemPool_t *pool, int index), *pool = (hipMemPool_t)sim_default_pool(index))
PLAIN(hipMemPoolCreate, (hipMemPool_t *pool, const hipMemPoolProps *properties), *pool = calloc(1, sizeof(struct sim_pool)), ((struct sim_pool *)*pool)->device = properties->location.id)
PLAIN(hipMemPoolGetAttribute, (hipMemPool_t pool, hipMemPoolAttr attribute, void *value), *(uint64_t *)value = attribute == hipMemPoolAttrReservedMemCurrent ? ((struct sim_pool *)pool)->reserved_bytes : 0)
PLAIN(hipDeviceGetGraphMemAttribute, (int index, hipGraphMemAttributeType attribute, void *value), *(uint64_t *)value = attribute == hipGraphMemAttrReservedMemCurrent ? sim_graph_pool(index)->reserved_bytes : 0)
PLAIN(hipGraphGetNodes, (hipGraph_t graph, hipGraphNode_t *nodes, size_t *count), list_nodes((struct sim_graph *)graph, nodes, count))
PLAIN(hipGraphNodeGetType, (hipGraphNode_t node, hipGraphNodeType *type), *type = (hipGraphNodeType[]){hipGraphNodeTypeKernel, hipGraphNodeTypeMemcpy, hipGraphNodeTypeMemset, hipGraphNodeTypeMemAlloc, hipGraphNodeTypeMemFree}[NODE(node)->kind])
PLAIN(hipGraphMemAllocNodeGetParams, (hipGraphNode_t node, hipMemAllocNodeParams *out), *out = (hipMemAllocNodeParams){.poolProps.location.id = NODE(node)->device, .bytesize = NODE(node)->bytes, .dptr = (void *)(uintptr_t)NODE(node)->address})
PLAIN(hipGraphMemFreeNodeGetParams, (hipGraphNode_t node, void *out), *(uint64_t *)out = NODE(node)->address)
PLAIN(hipGetProcAddress, (const char *name, void **function, int version, uint64_t flags, hipDriverProcAddressQueryResult *status), *function = dlsym(dlopen("libamdhip64.so.7", RTLD_LAZY | RTLD_NOLOAD), name))

TRACED(hipGetDevice, (int *out), (out), OK(*out = device))
TRACED(hipMalloc, (void **out, size_t size), (out, size), ON_DEVICE(out, size))
TRACED(hipMallocManaged, (void **out, size_t size, unsigned flags), (out, size, flags), ON_DEVICE(out, size))
TRACED(hipMallocPitch, (void **out, size_t *pitch, size_t width, size_t height), (out, pitch, width, height), *pitch = (width + SIM_PITCH - 1) / SIM_PITCH * SIM_PITCH, hipMalloc(out, *pitch * height))
TRACED(hipFree, (void *address), (address), VALID(!address || sim_release(ADDRESS(address))))
TRACED(hipHostMalloc, (void **out, size_t size, unsigned flags), (out, size, flags), allocate(out, SIM_HOST, size, NULL))
TRACED(hipHostFree, (void *address), (address), sim_is_on_device(ADDRESS(address)) ? hipErrorInvalidValue : hipFree(address))
TRACED(hipHostRegister, (void *address, size_t size, unsigned flags), (address, size, flags), hipSuccess)
TRACED(hipHostUnregister, (void *address), (address), hipSuccess)
TRACED(hipMallocArray, (hipArray_t *out, const hipChannelFormatDesc *texel, size_t width, size_t height, unsigned flags), (out, texel, width, height, flags), ON_DEVICE(out, width))
TRACED(hipFreeArray, (hipArray_t array), (array), VALID(sim_release(ADDRESS(array))))
TRACED(hipMallocMipmappedArray, (hipMipmappedArray_t *out, const struct hipChannelFormatDesc *texel, struct hipExtent extent, unsigned levels, unsigned flags), (out, texel, extent, levels, flags), ON_DEVICE(out, extent.width))
TRACED(hipFreeMipmappedArray, (hipMipmappedArray_t array), (array), VALID(sim_release(ADDRESS(array))))
TRACED(hipMallocAsync, (void **out, size_t size, hipStream_t stream), (out, size, stream), ordered(out, size, NULL, stream))
TRACED(hipMallocFromPoolAsync, (void **out, size_t size, hipMemPool_t pool, hipStream_t stream), (out, size, pool, stream), ordered(out, size, pool, stream))
TRACED(hipFreeAsync, (void *address, hipStream_t stream), (address, stream), VALID(sim_release_ordered(STREAM(stream), ADDRESS(address))))
TRACED(hipMemPoolDestroy, (hipMemPool_t pool), (pool), OK(sim_trim((struct sim_pool *)pool)))
TRACED(hipDeviceGraphMemTrim, (int index), (index), OK(sim_trim(sim_graph_pool(index))))
TRACED(hipMemCreate, (hipMemGenericAllocationHandle_t *out, size_t size, const hipMemAllocationProp *properties, unsigned long long flags), (out, size, properties, flags), allocate(out, properties->location.id, size, NULL))
TRACED(hipMemRetainAllocationHandle, (hipMemGenericAllocationHandle_t *out, void *address), (out, address), retain_handle(out, address))
TRACED(hipMemRelease, (hipMemGenericAllocationHandle_t handle), (handle), VALID(sim_release(ADDRESS(handle))))
TRACED(hipMemMap, (void *address, size_t size, size_t offset, hipMemGenericAllocationHandle_t handle, unsigned long long flags), (address, size, offset, handle, flags), OK(sim_map(ADDRESS(address), sim_find(ADDRESS(handle)))))
TRACED(hipMemUnmap, (void *address, size_t size), (address, size), OK(sim_unmap(ADDRESS(address), size)))
TRACED(hipGraphInstantiateWithFlags, (hipGraphExec_t *out, hipGraph_t graph, unsigned long long flags), (out, graph, flags), instantiate(out, graph, flags))
TRACED(hipGraphLaunch, (hipGraphExec_t graph, hipStream_t stream), (graph, stream), VALID(sim_launch_graph(STREAM(stream), (struct sim_graph *)graph)))
TRACED(hipGraphExecDestroy, (hipGraphExec_t graph), (graph), OK(free(graph)))
TRACED(hipStreamSynchronize, (hipStream_t stream), (stream), OK(sim_synchronize(STREAM(stream))))
TRACED(hipDeviceSynchronize, (void), ({0}), OK(sim_synchronize(NULL)))
TRACED(hipDeviceReset, (void), ({0}), OK(sim_destroy_context(&contexts[device])))
TRACED(hipMemcpyAsync, (void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream), (to, from, size, kind, stream), copy(to, from, size, stream))
TRACED(hipMemsetAsync, (void *to, int value, size_t size, hipStream_t stream), (to, value, size, stream), OK(sim_submit(STREAM(stream), (struct sim_work){SIM_FILL, .bytes = size})))
TRACED(hipModuleLaunchKernel, (hipFunction_t kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, hipStream_t stream, void **values, void **extra),
       (kernel, gx, gy, gz, bx, by, bz, shared, stream, values, extra),
       OK(sim_submit(STREAM(stream), (struct sim_work){SIM_KERNEL, .name = (const char *)kernel, .grid = {gx, gy, gz}, .block = {bx, by, bz}})))
TRACED(hipLaunchKernel, (const void *kernel, dim3 grid, dim3 block, void **values, size_t shared, hipStream_t stream), (kernel, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, values, shared, stream),
       hipModuleLaunchKernel((hipFunction_t)kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, (unsigned)shared, stream, values, NULL))

hipError_t hipGetLastError(void) { hipError_t error = last_error; last_error = hipSuccess; return error; }
const char *hipGetErrorString(hipError_t error) { return error == hipErrorOutOfMemory ? "out of memory" : "simulated error"; }
int hipGetStreamDeviceId(hipStream_t stream) { last_error = hipSuccess; return STREAM(stream)->device; }
const char *hipKernelNameRef(const hipFunction_t kernel) { return (const char *)kernel; }
const char *hipKernelNameRefByPtr(const void *kernel, hipStream_t stream) { return kernel; }

/* Nothing is compiled. */
int hiprtcCreateProgram(void) { return 0; }
int hiprtcCompileProgram(void) { return 0; }
int hiprtcGetCodeSize(void *program, size_t *size) { *size = 1; return 0; }
int hiprtcGetCode(void) { return 0; }

#define MARKER(type, name, parameters, arguments, member, result) \
    type name parameters { \
        rocprofiler_callback_tracing_marker_api_data_t data = {.args.name = {UNWRAP arguments}, .retval.member = (result)}; \
        struct sim_traced call = {ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, ROCPROFILER_MARKER_CORE_API_ID_##name, &data}; \
        trace(&call, true); \
        trace(&call, false); \
        return (type)data.retval.member; \
    }
static _Thread_local int depth;
static atomic_uint ranges_started;
MARKER(int, roctxRangePushA, (const char *name), (name), int32_t_retval, depth++)
MARKER(int, roctxRangePop, (void), ({0}), int32_t_retval, --depth)
MARKER(uint64_t, roctxRangeStartA, (const char *name), (name), roctx_range_id_t_retval, ++ranges_started)
MARKER(int, roctxRangeStop, (uint64_t id), (id), int32_t_retval, 0)
MARKER(int, roctxMarkA, (const char *name), (name), int32_t_retval, 0)
// clang-format on
// NOLINTEND(misc-unused-parameters, clang-analyzer-unix.Malloc*)
