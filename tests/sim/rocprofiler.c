/* A simulated ROCprofiler-SDK, for one tool. Records come only when flushed, newest first, on another thread and on a
 * clock of its own. As on real hardware, a fill is one of the runtime's own kernels. */
#include <dlfcn.h>
#include <pthread.h>
#include <rocprofiler-sdk/registration.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hip_private.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define CLOCK_AHEAD_NS UINT64_C(86400000000000)

struct pending {
    rocprofiler_record_header_t header;
    union {
        rocprofiler_buffer_tracing_kernel_dispatch_record_t kernel;
        rocprofiler_buffer_tracing_memory_copy_record_t copy;
    };
    uint64_t end_ns;
    struct pending *older;
};

static struct {
    rocprofiler_tool_configure_result_t *tool;
    rocprofiler_callback_tracing_cb_t callbacks[ROCPROFILER_CALLBACK_TRACING_LAST];
    bool chosen[ROCPROFILER_HIP_RUNTIME_API_ID_LAST];
    rocprofiler_buffer_tracing_cb_t on_buffer;
    rocprofiler_external_correlation_id_request_cb_t on_request;
    struct pending *newest;
    uint64_t dropped;
} sdk;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, flushing = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local uint64_t correlation;

/* The SDK keeps it too, and makes no system call for each record. */
static uint64_t thread_id(void) {
    static _Thread_local uint64_t id;
    return id = id ? id : (uint64_t)syscall(SYS_gettid);
}

static void call_tool(struct sim_traced *call, rocprofiler_callback_phase_t phase) {
    rocprofiler_callback_tracing_record_t record = {.thread_id = thread_id(),
                                                    .correlation_id.internal = call->correlation,
                                                    .kind = call->kind,
                                                    .operation = call->operation,
                                                    .phase = phase,
                                                    .payload = call->payload};
    if (sdk.callbacks[call->kind] &&
        (call->kind != ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API || sdk.chosen[call->operation]))
        sdk.callbacks[call->kind](record, &call->tool_data, NULL);
}

/* Work belongs to the outermost call, since the real runtime's inner calls do not pass through the SDK. */
static void enter(struct sim_traced *call) {
    static _Atomic uint64_t calls;
    call->outer_correlation = correlation;
    call->correlation = ++calls;
    correlation = correlation ? correlation : call->correlation;
    call_tool(call, ROCPROFILER_CALLBACK_PHASE_ENTER);
}

static void leave(struct sim_traced *call) {
    call_tool(call, ROCPROFILER_CALLBACK_PHASE_EXIT);
    correlation = call->outer_correlation;
}

static void add_kernel(const char *name) {
    char symbol[4096];
    snprintf(symbol, sizeof symbol, "%s.kd", name);
    rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t data = {.kernel_id = (uintptr_t)name,
                                                                                   .kernel_name = symbol};
    call_tool(&(struct sim_traced){ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT,
                                   ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, &data},
              ROCPROFILER_CALLBACK_PHASE_LOAD);
}

static const char *const fill_kernel = "__amd_rocclr_fillBufferAligned";

static void on_work(const struct sim_work *work) {
    static const rocprofiler_memory_copy_operation_t directions[] = {ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE,
                                                                     ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST,
                                                                     ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE};
    bool is_copy = work->kind == SIM_COPY;
    rocprofiler_async_correlation_id_t id = {correlation};
    rocprofiler_agent_id_t agent = {100 + (uint64_t)work->device};
    sdk.on_request(thread_id(), (rocprofiler_context_id_t){1},
                   is_copy ? ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY
                           : ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH,
                   0, correlation, &id.external, NULL);
    struct pending *pending = calloc(1, sizeof *pending);
    pending->header = (rocprofiler_record_header_t){.category = ROCPROFILER_BUFFER_CATEGORY_TRACING,
                                                    .kind = is_copy ? ROCPROFILER_BUFFER_TRACING_MEMORY_COPY
                                                                    : ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH,
                                                    .payload = &pending->kernel};
    pending->end_ns = work->end_ns;
#define WHEN                                                                                                           \
    .correlation_id = id, .start_timestamp = work->start_ns + CLOCK_AHEAD_NS,                                          \
    .end_timestamp = work->end_ns + CLOCK_AHEAD_NS
    const uint32_t *grid = work->grid, *block = work->block;
    if (is_copy)
        pending->copy = (rocprofiler_buffer_tracing_memory_copy_record_t){.operation = directions[work->direction],
                                                                          WHEN,
                                                                          .dst_agent_id = agent,
                                                                          .src_agent_id = agent,
                                                                          .bytes = work->bytes};
    else
        pending->kernel = (rocprofiler_buffer_tracing_kernel_dispatch_record_t){
            WHEN, .dispatch_info = {.agent_id = agent,
                                    .queue_id = {1},
                                    .kernel_id = (uintptr_t)(work->kind == SIM_FILL ? fill_kernel : work->name),
                                    .workgroup_size = {block[0], block[1], block[2]},
                                    .grid_size = {grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]}}};
    pthread_mutex_lock(&lock);
    if (sim_drops(work)) {
        sdk.dropped++;
        free(pending);
    } else {
        pending->older = sdk.newest;
        sdk.newest = pending;
    }
    pthread_mutex_unlock(&lock);
}

static void *deliver(void *unused) {
    enum { BATCH = 64 };
    for (size_t count = BATCH; count == BATCH;) {
        rocprofiler_record_header_t *headers[BATCH];
        count = 0;
        pthread_mutex_lock(&lock);
        for (struct pending **link = &sdk.newest, *pending; count < BATCH && (pending = *link);) {
            if (pending->end_ns > sim_now_ns()) {
                link = &pending->older;
            } else {
                headers[count++] = &pending->header;
                *link = pending->older;
            }
        }
        uint64_t dropped = sdk.dropped;
        sdk.dropped = 0;
        pthread_mutex_unlock(&lock);
        sdk.on_buffer((rocprofiler_context_id_t){1}, (rocprofiler_buffer_id_t){1}, headers, count, NULL, dropped);
        for (size_t i = 0; i < count; i++)
            free(headers[i]);
    }
    return NULL;
}

static void finish(void) {
    sdk.tool->finalize(sdk.tool->tool_data);
}

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t table_count) {
    static const struct sim_sdk hooks = {enter, leave, add_kernel};
    const char *named = getenv("ROCP_TOOL_LIBRARIES");
    rocprofiler_configure_func_t configure =
        (rocprofiler_configure_func_t)dlsym(named ? dlopen(named, RTLD_LAZY) : RTLD_DEFAULT, "rocprofiler_configure");
    sdk.tool = configure
                   ? configure((uint32_t)sim_setting("SIM_ROCPROFILER_VERSION", ROCPROFILER_VERSION_MAJOR * 10000 +
                                                                                    ROCPROFILER_VERSION_MINOR * 100),
                               "simulated one", 0, &(rocprofiler_client_id_t){0})
                   : NULL;
    if (!sdk.tool || sdk.tool->initialize(NULL, sdk.tool->tool_data) != 0)
        return 0;
    sim_on_work = sdk.on_request ? on_work : NULL;
    add_kernel(fill_kernel);
    atexit(finish);
    *(const struct sim_sdk **)tables[0] = &hooks;
    return 0;
}

rocprofiler_status_t rocprofiler_configure_callback_tracing_service(rocprofiler_context_id_t context,
                                                                    rocprofiler_callback_tracing_kind_t kind,
                                                                    const rocprofiler_tracing_operation_t *operations,
                                                                    size_t count,
                                                                    rocprofiler_callback_tracing_cb_t callback,
                                                                    void *data) {
    sdk.callbacks[kind] = callback;
    for (size_t i = 0; kind == ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API && i < count; i++)
        sdk.chosen[operations[i]] = true;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                                            rocprofiler_tracing_operation_t operation,
                                                                            const char **name, uint64_t *length) {
#define NAME(call) [ROCPROFILER_HIP_RUNTIME_API_ID_##call] = #call,
    static const char *const names[ROCPROFILER_HIP_RUNTIME_API_ID_LAST] = {SIM_HIP_TRACED(NAME)};
    *name = operation < ROCPROFILER_HIP_RUNTIME_API_ID_LAST ? names[operation] : NULL;
    return *name ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR_OPERATION_NOT_FOUND;
}

rocprofiler_status_t rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                                        rocprofiler_query_available_agents_cb_t callback, size_t size,
                                                        void *data) {
    static const rocprofiler_agent_v0_t agents[] = {{.id = {99}, .type = ROCPROFILER_AGENT_TYPE_CPU},
                                                    {.id = {100}, .type = ROCPROFILER_AGENT_TYPE_GPU},
                                                    {.id = {101}, .type = ROCPROFILER_AGENT_TYPE_GPU}};
    return callback(version, (const void *[]){&agents[0], &agents[1], &agents[2]}, 3, data);
}

#define PLAIN(name, parameters, ...)                                                                                   \
    rocprofiler_status_t rocprofiler_##name parameters {                                                               \
        (void)(__VA_ARGS__);                                                                                           \
        return ROCPROFILER_STATUS_SUCCESS;                                                                             \
    }

// clang-format off
PLAIN(create_context, (rocprofiler_context_id_t *context), context->handle = 1)
PLAIN(start_context, (rocprofiler_context_id_t context), 0)
PLAIN(get_timestamp, (rocprofiler_timestamp_t *now), *now = sim_now_ns() + CLOCK_AHEAD_NS)
PLAIN(create_buffer, (rocprofiler_context_id_t context, size_t size, size_t watermark, rocprofiler_buffer_policy_t policy, rocprofiler_buffer_tracing_cb_t callback, void *data, rocprofiler_buffer_id_t *buffer), sdk.on_buffer = callback)
PLAIN(flush_buffer, (rocprofiler_buffer_id_t buffer), pthread_mutex_lock(&flushing), sim_on_another_thread(deliver, NULL), pthread_mutex_unlock(&flushing))
PLAIN(configure_buffer_tracing_service, (rocprofiler_context_id_t context, rocprofiler_buffer_tracing_kind_t kind, const rocprofiler_tracing_operation_t *operations, size_t count, rocprofiler_buffer_id_t buffer), 0)
PLAIN(configure_external_correlation_id_request_service, (rocprofiler_context_id_t context, const rocprofiler_external_correlation_id_request_kind_t *kinds, size_t count, rocprofiler_external_correlation_id_request_cb_t callback, void *data), sdk.on_request = callback)
// clang-format on
// NOLINTEND(misc-unused-parameters)
