#include "capture/backends/cuda/vendor.h"

#include <stdio.h>
#include <stdlib.h>

#include "capture/backends/cuda/nvml.h"
#include "capture/backends/cuda/streams.h"

#define MAY_ASK (!recorder_choices()->no_driver_queries)
#define ASK(function, ...) (MAY_ASK && cuda.function && cuda.function(__VA_ARGS__) == CUDA_SUCCESS)

THREAD_LOCAL CUcontext cuda_call_context;

static int current_device(uint64_t *context) {
    uint32_t device, number;
    if (!cuda_call_context || cupti.cuptiGetDeviceId(cuda_call_context, &device) != CUPTI_SUCCESS)
        return GPU_CURRENT_DEVICE;
    *context = cupti.cuptiGetContextId(cuda_call_context, &number) == CUPTI_SUCCESS ? (uint64_t)number + 1 : 0;
    return (int)device;
}

struct cuda_uuid cuda_uuid_of(int device) {
    struct cuda_uuid uuid = {""};
    CUuuid raw;
    if (ASK(cuDeviceGetUuid_v2, &raw, device)) {
        char *at = stpcpy(uuid.text, "GPU-");
        for (int i = 0; i < 16; i++)
            at += sprintf(at, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", (unsigned char)raw.bytes[i]);
    }
    return uuid;
}

static void describe(int device) {
    if (!MAY_ASK)
        return;
    char name[256] = "";
    size_t total_bytes = 0;
    struct cuda_uuid uuid = cuda_uuid_of(device);
    (void)ASK(cuDeviceGetName, name, sizeof name, device);
    (void)ASK(cuDeviceTotalMem_v2, &total_bytes, device);
    recorder_describe_device((struct device_key){DEVICE_CUDA, device},
                             &(struct device_description){.name = name, .uuid = uuid.text, .total_bytes = total_bytes});
}

static bool memory_info(uint64_t *free_bytes, uint64_t *total_bytes) {
    if (!MAY_ASK)
        return false;
    CUDA_RELAXED_CAPTURE;
    return ASK(cuMemGetInfo_v2, free_bytes, total_bytes);
}

static void explain_failure(struct failed_allocation *failure, char *detail, size_t room) {
    uint64_t context;
    gpu_introduce(&cuda_vendor, failure->device.index);
    if (current_device(&context) != failure->device.index || !memory_info(&failure->free_bytes, &failure->total_bytes))
        failure->free_bytes = failure->total_bytes = 0;
    if (MAY_ASK)
        nvml_name_processes(cuda_uuid_of(failure->device.index).text, detail, room);
}

static bool is_capturing(void *stream) {
    if (!stream || stream == CU_STREAM_LEGACY || !cuda_any_stream_may_capture())
        return false;
    if (!MAY_ASK)
        return cuda_stream_seems_to_capture(stream);
    CUstreamCaptureStatus status;
    return ASK(cuStreamIsCapturing, stream, &status) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* The number that CUPTI gives the stream's kernels. */
static uint64_t stream_id(void *stream, bool per_thread) {
    uint32_t id;
    if (cupti.cuptiGetStreamIdEx(cuda_call_context, stream, per_thread, &id) == CUPTI_SUCCESS)
        return id;
    return (uintptr_t)stream;
}

/* Its address stands for a pool that the driver was not asked about, or would not name. */
static const char unasked_pool;

static void locate(struct gpu_request *request, uint64_t address) {
    if (cuda_streams_find_pool(cuda_call_context, request))
        return;
    const struct gpu_request asked = *request;
    unsigned type;
    int device;
    if (!request->pool)
        (void)ASK(cuPointerGetAttribute, &request->pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address);
    if (ASK(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) && type == CU_MEMORYTYPE_HOST)
        request->device = GPU_HOST;
    else if (ASK(cuPointerGetAttribute, &device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) && device >= 0)
        request->device = device;
    if (request->pool)
        cuda_streams_keep_pool(cuda_call_context, &asked, request);
    else
        request->pool = (void *)&unasked_pool;
}

static bool pool_bytes(void *pool, int device, uint64_t *bytes) {
    if (pool == &unasked_pool)
        return false;
    CUDA_RELAXED_CAPTURE;
    return pool ? ASK(cuMemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, bytes)
                : ASK(cuDeviceGetGraphMemAttribute, device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, bytes);
}

static void read_graph(void *graph, struct gpu_graph_steps *steps) {
    if (!MAY_ASK)
        recorder_note("With --no-driver-queries, graphs are not looked into: if they have memory nodes, that memory "
                      "is not recorded. PyTorch's own allocator makes none.");
    size_t count = 0;
    if (!ASK(cuGraphGetNodes, graph, NULL, &count) || !count)
        return;
    CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
    if (!nodes || !ASK(cuGraphGetNodes, graph, nodes, &count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        CUDA_MEM_ALLOC_NODE_PARAMS made;
        CUdeviceptr freed;
        CUgraph child;
        if (!ASK(cuGraphNodeGetType, nodes[i], &type))
            continue;
        if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && ASK(cuGraphMemAllocNodeGetParams, nodes[i], &made) && made.bytesize)
            gpu_add_graph_step(steps, (struct gpu_graph_step){made.dptr, made.bytesize, made.poolProps.location.id});
        else if (type == CU_GRAPH_NODE_TYPE_MEM_FREE && ASK(cuGraphMemFreeNodeGetParams, nodes[i], &freed))
            gpu_add_graph_step(steps, (struct gpu_graph_step){.address = freed});
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH && ASK(cuGraphChildGraphNodeGetGraph, nodes[i], &child))
            read_graph(child, steps);
    }
    free(nodes);
}

const struct gpu_vendor cuda_vendor = {
    .kind = DEVICE_CUDA,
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
