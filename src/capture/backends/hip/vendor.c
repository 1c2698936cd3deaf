#include "capture/backends/hip/vendor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/backends/machine/threads.h"
#include "capture/stacks/loader.h"

/* ROCm 5.2's headers lack memory nodes. */
enum { NODE_CHILD_GRAPH = 4, NODE_ALLOC = 10, NODE_FREE = 11, GRAPH_RESERVED_NOW = 2 };

/* Handles that stand for a default stream, as NULL does. */
enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2 };

struct alloc_node {
    hipMemPoolProps pool;
    const void *access;
    size_t access_count, size_bytes;
    void *address;
};

_Static_assert(sizeof(hipMemPoolProps) == 88, "its reserved bytes keep its size from release to release");

// clang-format off
#define FUNCTIONS(X) \
    X(hipError_t, hipGetDevice, int *) X(hipError_t, hipSetDevice, int) X(hipError_t, hipRuntimeGetVersion, int *) \
    X(hipError_t, hipDeviceGetName, char *, int, int) X(hipError_t, hipDeviceGetUuid, hipUUID *, int) \
    X(hipError_t, hipDeviceTotalMem, size_t *, int) X(hipError_t, hipMemGetInfo, size_t *, size_t *) \
    X(hipError_t, hipStreamIsCapturing, void *, int *) X(hipError_t, hipThreadExchangeStreamCaptureMode, int *) \
    X(int, hipGetStreamDeviceId, void *) X(hipError_t, hipDeviceGetMemPool, void **, int) \
    X(hipError_t, hipMemPoolGetAttribute, void *, int, void *) X(hipError_t, hipDeviceGetGraphMemAttribute, int, int, void *) \
    X(hipError_t, hipGraphGetNodes, void *, void **, size_t *) X(hipError_t, hipGraphNodeGetType, void *, int *) \
    X(hipError_t, hipGraphMemAllocNodeGetParams, void *, struct alloc_node *) X(hipError_t, hipGraphMemFreeNodeGetParams, void *, void *) \
    X(hipError_t, hipGraphChildGraphNodeGetGraph, void *, void **) \
    X(const char *, hipKernelNameRef, void *) X(const char *, hipKernelNameRefByPtr, const void *, void *)
#define DECLARE(type, name, ...) type (*name)(__VA_ARGS__);
#define FIND(type, name, ...) functions.name = (__typeof__(functions.name))loader_real(HIP_LIBRARY, #name);

static struct functions { FUNCTIONS(DECLARE) } functions;
// clang-format on

static void find_functions(void) {
    FUNCTIONS(FIND)
}

static const struct functions *hip(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    return &functions;
}

#define ASK(function, ...) (hip()->function && functions.function(__VA_ARGS__) == hipSuccess)

static int current_device(uint64_t *context) {
    int device;
    if (!ASK(hipGetDevice, &device))
        return GPU_CURRENT_DEVICE;
    *context = (uint64_t)device + 1;
    return device;
}

int hip_stream_device(void *stream) {
    bool is_default = !stream || (uintptr_t)stream == STREAM_LEGACY || (uintptr_t)stream == STREAM_PER_THREAD;
    if (!is_default && hip()->hipGetStreamDeviceId)
        return functions.hipGetStreamDeviceId(stream);
    uint64_t context;
    return current_device(&context);
}

const char *hip_kernel_name(const struct hip_request *request) {
    if (request->module_kernel && hip()->hipKernelNameRef)
        return functions.hipKernelNameRef(request->module_kernel);
    if (request->kernel && hip()->hipKernelNameRefByPtr)
        return functions.hipKernelNameRefByPtr(request->kernel, request->memory.stream);
    return NULL;
}

/* ROCm 6 moved the location within hipMemAllocationProp. */
int hip_device_of_properties(const void *properties) {
    int version;
    hipMemLocation location;
    if (!properties || !ASK(hipRuntimeGetVersion, &version))
        return GPU_CURRENT_DEVICE;
    memcpy(&location, (const char *)properties + (version >= 60000000 ? 8 : 4), sizeof location);
    return location.type == hipMemLocationTypeDevice ? location.id : GPU_HOST;
}

static void describe(int device) {
    char name[256] = "", uuid[24] = "";
    size_t total_bytes = 0;
    hipUUID raw;
    (void)ASK(hipDeviceGetName, name, sizeof name, device);
    (void)ASK(hipDeviceTotalMem, &total_bytes, device);
    if (ASK(hipDeviceGetUuid, &raw, device)) /* its bytes are already hexadecimal digits */
        snprintf(uuid, sizeof uuid, "GPU-%.16s", raw.bytes);
    recorder_describe_device((struct device_key){DEVICE_HIP, device},
                             &(struct device_description){.name = name, .uuid = uuid, .total_bytes = total_bytes});
}

/* In the default mode, a query of ours could invalidate a graph that the program is capturing. */
static bool memory_info(uint64_t *free_bytes, uint64_t *total_bytes) {
    int mode = hipStreamCaptureModeRelaxed;
    bool swapped = ASK(hipThreadExchangeStreamCaptureMode, &mode);
    bool known = ASK(hipMemGetInfo, free_bytes, total_bytes);
    if (swapped)
        (void)ASK(hipThreadExchangeStreamCaptureMode, &mode);
    return known;
}

static void *ask_about_failure(void *argument) {
    struct failed_allocation *failure = argument;
    gpu_introduce(&hip_vendor, failure->device.index);
    if (!ASK(hipSetDevice, failure->device.index) || !memory_info(&failure->free_bytes, &failure->total_bytes))
        failure->free_bytes = failure->total_bytes = 0;
    return NULL;
}

/* From another thread: older runtimes overwrite a thread's last error at every call, and the program has yet to read
 * it. */
static void explain_failure(struct failed_allocation *failure, char *detail, size_t room) {
    (void)detail;
    (void)room;
    pthread_t thread;
    if (machine_start_thread(&thread, ask_about_failure, failure))
        pthread_join(thread, NULL);
}

static bool is_capturing(void *stream) {
    if (!stream || (uintptr_t)stream == STREAM_LEGACY)
        return false;
    int status;
    return ASK(hipStreamIsCapturing, stream, &status) && status != hipStreamCaptureStatusNone;
}

static uint64_t stream_id(void *stream, bool per_thread) {
    (void)per_thread;
    return (uintptr_t)stream;
}

static void locate(struct gpu_request *request, uint64_t address) {
    (void)address;
    request->device = hip_stream_device(request->stream);
    if (!request->pool)
        (void)ASK(hipDeviceGetMemPool, &request->pool, request->device);
}

static bool pool_bytes(void *pool, int device, uint64_t *bytes) {
    return pool ? ASK(hipMemPoolGetAttribute, pool, hipMemPoolAttrReservedMemCurrent, bytes)
                : ASK(hipDeviceGetGraphMemAttribute, device, GRAPH_RESERVED_NOW, bytes);
}

static void read_graph(void *graph, struct gpu_graph_steps *steps) {
    size_t count = 0;
    /* A runtime without memory nodes numbers its other nodes differently. */
    if (!hip()->hipGraphMemAllocNodeGetParams || !ASK(hipGraphGetNodes, graph, NULL, &count) || !count)
        return;
    void **nodes = calloc(count, sizeof *nodes);
    if (!nodes || !ASK(hipGraphGetNodes, graph, nodes, &count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        int type;
        struct alloc_node made;
        void *other;
        if (!ASK(hipGraphNodeGetType, nodes[i], &type))
            continue;
        if (type == NODE_ALLOC && ASK(hipGraphMemAllocNodeGetParams, nodes[i], &made) && made.size_bytes)
            gpu_add_graph_step(
                steps, (struct gpu_graph_step){(uintptr_t)made.address, made.size_bytes, made.pool.location.id});
        else if (type == NODE_FREE && ASK(hipGraphMemFreeNodeGetParams, nodes[i], &other))
            gpu_add_graph_step(steps, (struct gpu_graph_step){.address = (uintptr_t)other});
        else if (type == NODE_CHILD_GRAPH && ASK(hipGraphChildGraphNodeGetGraph, nodes[i], &other))
            read_graph(other, steps);
    }
    free(nodes);
}

const struct gpu_vendor hip_vendor = {
    .kind = DEVICE_HIP,
    .current_device = current_device,
    .describe = describe,
    .memory_info = memory_info,
    .explain_failure = explain_failure,
    .is_capturing = is_capturing,
    .stream_id = stream_id,
    .locate = locate,
    .pool_bytes = pool_bytes,
    .read_graph = read_graph,
};
