/* ROCprofiler-SDK: it sees every HIP call however the program found it, and gives the GPU's own times. */
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdlib.h>

#include "base/clock_bridge.h"
#include "base/kept.h"
#include "base/map.h"
#include "base/text.h"
#include "capture/backends/gpu/flusher.h"
#include "capture/backends/hip/bracket.h"
#include "capture/backends/hip/reader.h"
#include "capture/backends/hip/roctx.h"
#include "capture/backends/hip/sdk/profiler.h"
#include "capture/backends/hip/sdk/tool.h"
#include "capture/stacks/loader.h"

enum { BUFFER_BYTES = 1 << 20, MAX_OPERATIONS = 1024 };

// clang-format off
#define FUNCTIONS(X) \
    X(create_context) X(start_context) X(create_buffer) X(flush_buffer) X(get_timestamp) X(query_available_agents) \
    X(configure_callback_tracing_service) X(configure_buffer_tracing_service) \
    X(configure_external_correlation_id_request_service) X(query_callback_tracing_kind_operation_name)
#define DECLARE(name) __typeof__(rocprofiler_##name) *name;
#define FIND(name) sdk.name = loader_real("librocprofiler-sdk.so", "rocprofiler_" #name); whole &= sdk.name != NULL;

static struct { FUNCTIONS(DECLARE) } sdk;
// clang-format on

static struct {
    rocprofiler_buffer_id_t buffer;
    hip_reader *readers[MAX_OPERATIONS];
    pthread_mutex_t lock;
    struct map kernel_names, agents; /* kernel -> its name; GPU agent -> its index + 1 */
} tool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void on_hip_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *entered, void *unused) {
    (void)unused;
    const rocprofiler_callback_tracing_hip_api_data_t *data = record.payload;
    if ((unsigned)record.operation >= MAX_OPERATIONS || !tool.readers[record.operation])
        return;
    if (record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER) {
        entered->value = hip_enter(tool.readers[record.operation](&data->args));
        hip_set_correlation((uint32_t)record.correlation_id.internal);
    } else if (entered->value) {
        hip_exit(data->retval.hipError_t_retval);
    }
}

static void on_marker(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data, void *unused) {
    (void)data;
    (void)unused;
    const rocprofiler_callback_tracing_marker_api_data_t *marker = record.payload;
    if (record.phase != ROCPROFILER_CALLBACK_PHASE_EXIT || hip_range_is_hooked())
        return;
    if (record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxMarkA)
        hip_mark(marker->args.roctxMarkA.message);
    else if (record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA)
        hip_range_push(marker->args.roctxRangePushA.message);
    else if (record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop)
        hip_range_pop();
    else if (record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA)
        hip_range_start(marker->retval.roctx_range_id_t_retval, marker->args.roctxRangeStartA.message);
    else if (record.operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStop)
        hip_range_stop(marker->args.roctxRangeStop.id);
}

/* Names are kept after their code is unloaded, since its dispatches may still be in the buffer. */
static void on_code_object(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *data, void *unused) {
    (void)data;
    (void)unused;
    const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *symbol = record.payload;
    if (record.operation != ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER ||
        record.phase != ROCPROFILER_CALLBACK_PHASE_LOAD || !symbol->kernel_name)
        return;
    char *name =
        kept_text(symbol->kernel_name, strlen(symbol->kernel_name) - (text_ends(symbol->kernel_name, ".kd") ? 3 : 0));
    pthread_mutex_lock(&tool.lock);
    if (name && !map_try_put(&tool.kernel_names, symbol->kernel_id, (uintptr_t)name))
        kept_free(name);
    pthread_mutex_unlock(&tool.lock);
}

/* The SDK knows hardware queues and agents, not HIP's streams and device numbers, so those ride along with the work:
 * a stream's address in the low bits, and the device above it. */
enum { DEVICE_SHIFT = 56 };
#define UNRECORDED UINT64_MAX

static int tag_work(rocprofiler_thread_id_t thread, rocprofiler_context_id_t context,
                    rocprofiler_external_correlation_id_request_kind_t kind, rocprofiler_tracing_operation_t operation,
                    uint64_t correlation, rocprofiler_user_data_t *tag, void *unused) {
    (void)thread;
    (void)context;
    (void)kind;
    (void)operation;
    (void)correlation;
    (void)unused;
    int device;
    uint64_t stream;
    if (!recorder_wants_activity())
        tag->value = UNRECORDED;
    else if (hip_destination(&device, &stream))
        tag->value = (uint64_t)(device + 1) << DEVICE_SHIFT | stream;
    else
        tag->value = 0;
    return 0;
}

static void record_work(struct activity activity, uint64_t tag, rocprofiler_agent_id_t agent, uint64_t queue,
                        uint64_t offset_ns) {
    if (tag == UNRECORDED)
        return;
    uint64_t device_plus_one;
    if (tag) {
        device_plus_one = tag >> DEVICE_SHIFT;
        activity.lane = tag & ((UINT64_C(1) << DEVICE_SHIFT) - 1);
    } else {
        device_plus_one = map_get(&tool.agents, agent.handle);
        activity.lane = queue;
    }
    activity.device = (struct device_key){DEVICE_HIP, device_plus_one ? (int)device_plus_one - 1 : 0};
    activity.start_ns += offset_ns;
    activity.end_ns += offset_ns;
    recorder_activity(&activity);
}

static uint32_t groups(uint32_t items, uint32_t group) {
    return group ? (uint32_t)(((uint64_t)items + group - 1) / group) : items;
}

static void read_dispatch(const rocprofiler_buffer_tracing_kernel_dispatch_record_t *record, uint64_t offset_ns) {
    const rocprofiler_kernel_dispatch_info_t *info = &record->dispatch_info;
    rocprofiler_dim3_t items = info->grid_size, group = info->workgroup_size;
    pthread_mutex_lock(&tool.lock);
    const char *name = (const char *)(uintptr_t)map_get(&tool.kernel_names, info->kernel_id);
    pthread_mutex_unlock(&tool.lock);
    struct activity activity = {.kind = SPAN_KERNEL,
                                .name = name ? name : "kernel",
                                .start_ns = record->start_timestamp,
                                .end_ns = record->end_timestamp,
                                .correlation = (uint32_t)record->correlation_id.internal,
                                .grid = {groups(items.x, group.x), groups(items.y, group.y), groups(items.z, group.z)},
                                .block = {group.x, group.y, group.z}};
    /* The runtime does its fills and some copies with kernels of its own. */
    if (text_starts(activity.name, "__amd_rocclr_fill")) {
        activity.kind = SPAN_FILL;
        activity.name = "Memset";
    } else if (text_starts(activity.name, "__amd_rocclr_copy")) {
        activity.kind = SPAN_COPY;
        activity.name = "Memcpy";
    }
    record_work(activity, record->correlation_id.external.value, info->agent_id, info->queue_id.handle, offset_ns);
}

static void read_copy(const rocprofiler_buffer_tracing_memory_copy_record_t *record, uint64_t offset_ns) {
    static const char *const names[] = {"Memcpy", "Memcpy HtoH", "Memcpy HtoD", "Memcpy DtoH", "Memcpy DtoD"};
    struct activity activity = {.kind = SPAN_COPY,
                                .name = names[(size_t)record->operation < COUNT_OF(names) ? record->operation : 0],
                                .start_ns = record->start_timestamp,
                                .end_ns = record->end_timestamp,
                                .correlation = (uint32_t)record->correlation_id.internal,
                                .bytes = record->bytes};
    record_work(activity, record->correlation_id.external.value,
                record->operation == ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE ? record->dst_agent_id
                                                                            : record->src_agent_id,
                0, offset_ns);
}

static uint64_t read_sdk_clock(void) {
    rocprofiler_timestamp_t now_ns = 0;
    sdk.get_timestamp(&now_ns);
    return now_ns;
}

static void on_buffer(rocprofiler_context_id_t context, rocprofiler_buffer_id_t buffer,
                      rocprofiler_record_header_t **headers, size_t count, void *unused, uint64_t dropped) {
    (void)context;
    (void)buffer;
    (void)unused;
    struct clock_bridge clock = {0};
    clock_bridge_read(&clock, read_sdk_clock);
    uint64_t offset_ns = clock.offset_ns;
    for (size_t i = 0; i < count; i++) {
        if (headers[i]->category != ROCPROFILER_BUFFER_CATEGORY_TRACING)
            continue;
        if (headers[i]->kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH)
            read_dispatch(headers[i]->payload, offset_ns);
        else if (headers[i]->kind == ROCPROFILER_BUFFER_TRACING_MEMORY_COPY)
            read_copy(headers[i]->payload, offset_ns);
    }
    if (dropped)
        recorder_lose(LOST_ACTIVITY, dropped);
}

static rocprofiler_status_t on_agents(rocprofiler_agent_version_t version, const void **agents, size_t count,
                                      void *unused) {
    (void)version;
    (void)unused;
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        if (agent->type == ROCPROFILER_AGENT_TYPE_GPU)
            map_try_put(&tool.agents, agent->id.handle, tool.agents.count + 1);
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

/* By name, since the SDK that runs may know more calls than the one that we were built with. */
static size_t choose_operations(rocprofiler_tracing_operation_t *operations) {
    size_t count = 0;
    for (int id = 0; id < MAX_OPERATIONS; id++) {
        const char *name = NULL;
        uint64_t length;
        rocprofiler_status_t status = sdk.query_callback_tracing_kind_operation_name(
            ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, id, &name, &length);
        if (status != ROCPROFILER_STATUS_SUCCESS || !name)
            continue;
        tool.readers[id] = hip_reader_for(name);
        if (tool.readers[id])
            operations[count++] = id;
    }
    return count;
}

void hip_profiler_flush(void) {
    sdk.flush_buffer(tool.buffer);
}

static bool trace_gpu_work(rocprofiler_context_id_t context) {
    static rocprofiler_external_correlation_id_request_kind_t tagged[] = {
        ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY};
    /* Success is 0. */
    return !sdk.configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, NULL, 0,
                                                   on_code_object, NULL) &&
           !sdk.configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0,
                                                 tool.buffer) &&
           !sdk.configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_MEMORY_COPY, NULL, 0,
                                                 tool.buffer) &&
           !sdk.configure_external_correlation_id_request_service(context, tagged, COUNT_OF(tagged), tag_work, NULL);
}

static int start(rocprofiler_client_finalize_t finalize, void *unused) {
    (void)finalize;
    (void)unused;
    rocprofiler_tracing_operation_t operations[MAX_OPERATIONS];
    size_t count = choose_operations(operations);
    rocprofiler_context_id_t context = {0};
    sdk.query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, on_agents, sizeof(rocprofiler_agent_v0_t), NULL);
    /* Success is 0. */
    bool failed = sdk.create_context(&context) ||
                  sdk.create_buffer(context, BUFFER_BYTES, BUFFER_BYTES / 2, ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                                    on_buffer, NULL, &tool.buffer) ||
                  sdk.configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API,
                                                         operations, count, on_hip_call, NULL) ||
                  sdk.configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, NULL, 0,
                                                         on_marker, NULL) ||
                  (!recorder_choices()->no_kernels && !trace_gpu_work(context)) || sdk.start_context(context);
    if (failed)
        return -1;
    hip_has_profiler = true;
    gpu_start_flusher(hip_profiler_flush);
    return 0;
}

static void finish(void *unused) {
    (void)unused;
    gpu_stop_flusher();
    if (atomic_exchange(&hip_has_profiler, false))
        hip_profiler_flush();
}

rocprofiler_tool_configure_result_t *hip_profiler_configure(uint32_t version, const char *release, uint32_t priority,
                                                            rocprofiler_client_id_t *client) {
    (void)priority;
    static rocprofiler_tool_configure_result_t result = {sizeof result, start, finish, NULL};
    /* Records changed their layout between major versions, and between minor ones before 1.0. */
    uint32_t major = version / 10000, minor = version / 100 % 100;
    if (major != ROCPROFILER_VERSION_MAJOR || (!major && minor != ROCPROFILER_VERSION_MINOR)) {
        recorder_note("memprof was built for ROCprofiler-SDK %d.%d and cannot use the %s that is installed; build it "
                      "again with this ROCm.",
                      ROCPROFILER_VERSION_MAJOR, ROCPROFILER_VERSION_MINOR, release);
        return NULL;
    }
    bool whole = true;
    FUNCTIONS(FIND)
    client->name = "memprof";
    return whole ? &result : NULL;
}
