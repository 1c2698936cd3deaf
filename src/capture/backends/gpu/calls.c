/* Turns a call's entry and exit into the recorder's events. */
#include "base/clock.h"
#include "capture/backends/gpu/parts.h"

#define SAMPLE_AFTER_BYTES (64 * MIB)

pthread_mutex_t gpu_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    atomic_bool introduced[DEVICE_KINDS][SPOOL_MAX_DEVICES];
    _Atomic uint64_t sampled_ns[SPOOL_MAX_DEVICES];
    struct gpu_budget budget;
} devices;

void gpu_introduce(const struct gpu_vendor *vendor, int device) {
    if (device >= 0 && device < SPOOL_MAX_DEVICES && !devices.introduced[vendor->kind][device] &&
        !atomic_exchange(&devices.introduced[vendor->kind][device], true))
        vendor->describe(device);
}

struct device_key gpu_device_key(const struct gpu_vendor *vendor, int device) {
    gpu_introduce(vendor, device);
    return device == GPU_HOST ? (struct device_key){DEVICE_PINNED, 0} : (struct device_key){vendor->kind, device};
}

void gpu_offer_to_framework(struct allocation *allocation) {
    const char *pool = allocation->device.kind == DEVICE_PINNED ? NULL : recorder_framework_pool();
    if (pool) {
        allocation->role = ROLE_SEGMENT;
        allocation->pool = pool;
    }
}

/* On the program's own thread, where the context is current and cannot be destroyed under us. */
static void sample_driver(const struct gpu_vendor *vendor, const struct gpu_call *call, uint64_t now_ns) {
    int device = call->request.device;
    if (device < 0 || device >= SPOOL_MAX_DEVICES)
        return;
    /* Stream-ordered memory mostly comes from what its pool has already, whatever its size. */
    bool took_much = call->request.size_bytes >= SAMPLE_AFTER_BYTES && call->request.action != GPU_ALLOC_ASYNC;
    bool is_due = took_much || now_ns - devices.sampled_ns[device] >= GPU_SAMPLE_EVERY_NS;
    if (!is_due || !gpu_budget_allows(&devices.budget, now_ns))
        return;
    devices.sampled_ns[device] = now_ns;
    uint64_t free_bytes, total_bytes, context, start_ns = clock_now_ns();
    bool is_known = vendor->current_device(&context) == device && vendor->memory_info(&free_bytes, &total_bytes);
    gpu_budget_charge(&devices.budget, start_ns);
    if (is_known)
        recorder_sample_device((struct device_key){vendor->kind, device}, total_bytes - free_bytes);
}

static bool is_free(enum gpu_action action) {
    return action == GPU_FREE || action == GPU_FREE_ARRAY || action == GPU_FREE_ASYNC;
}

void gpu_enter(const struct gpu_vendor *vendor, struct gpu_call *call) {
    struct gpu_request *request = &call->request;
    /* While its stream is capturing, a call only adds a node to a graph. */
    if ((request->action == GPU_ALLOC_ASYNC || request->action == GPU_FREE_ASYNC) &&
        vendor->is_capturing(request->stream))
        request->action = GPU_NOTHING;
    call->receipt.found = false;
    call->owner = call->context = 0;
    if (is_free(request->action)) {
        request->address |= request->action == GPU_FREE_ARRAY && request->address ? GPU_HANDLE_BIT : 0;
        call->owner = request->address ? gpu_owned_free(request->address, &call->receipt) : 0;
    } else if (request->action == GPU_RELEASE || request->action == GPU_UNMAP) {
        gpu_mapped_enter(call);
    } else if (request->action != GPU_NOTHING) {
        /* Before the call: after a failed one, HIP must not be called on this thread. */
        int current = vendor->current_device(&call->context);
        request->device = request->device == GPU_CURRENT_DEVICE ? current : request->device;
    }
    call->start_ns = clock_now_ns();
}

static void report_failure(const struct gpu_vendor *vendor, const struct gpu_request *request) {
    struct allocation asked = {.device = {vendor->kind, GREATER(request->device, 0)}};
    if (request->device == GPU_HOST)
        asked.device = (struct device_key){DEVICE_PINNED, 0};
    if (request->action == GPU_ALLOC || request->action == GPU_CREATE)
        gpu_offer_to_framework(&asked);
    char detail[400] = "";
    struct failed_allocation failure = {.device = asked.device, .role = asked.role, .size_bytes = request->size_bytes};
    if (request->device != GPU_HOST)
        vendor->explain_failure(&failure, detail, sizeof detail);
    failure.detail = detail[0] ? detail : NULL;
    recorder_failure(&failure);
}

static void record_plain(const struct gpu_vendor *vendor, struct gpu_call *call, uint64_t driver_ns) {
    const struct gpu_request *request = &call->request;
    uint64_t address = request->out ? gpu_result(request) : request->address;
    if (!address || request->device == GPU_CURRENT_DEVICE)
        return;
    struct allocation allocation = {
        .device = gpu_device_key(vendor, request->device),
        .address = address | (request->action == GPU_ALLOC_ARRAY ? GPU_HANDLE_BIT : 0),
        .size_bytes = request->pitch ? *request->pitch * request->rows : request->size_bytes,
        .driver_ns = driver_ns,
        .pool = request->label,
    };
    gpu_offer_to_framework(&allocation);
    gpu_owned_alloc(&allocation, call->context);
}

static void record_pooled(const struct gpu_vendor *vendor, struct gpu_request *request) {
    if (request->action == GPU_ALLOC_ASYNC && gpu_result(request)) {
        vendor->locate(request, gpu_result(request));
        gpu_ordered_add_block(vendor, request, gpu_result(request));
    } else if (request->action == GPU_INSTANTIATE) {
        gpu_graph_instantiated(vendor, request);
    } else if (request->action == GPU_LAUNCH_GRAPH) {
        gpu_graph_launched(vendor, request);
    } else if (request->action == GPU_DESTROY_GRAPH) {
        gpu_graph_destroyed(request->address);
    } else if (request->action == GPU_DESTROY_POOL) {
        gpu_ordered_pool_destroyed(request->pool);
    } else if (request->action == GPU_SETTLE) {
        gpu_ordered_settle(vendor);
    }
}

void gpu_exit(const struct gpu_vendor *vendor, struct gpu_call *call, enum gpu_outcome outcome) {
    const struct gpu_request *request = &call->request;
    enum gpu_action action = request->action;
    bool succeeded = outcome == GPU_SUCCEEDED;
    uint64_t now_ns = clock_now_ns();
    if (is_free(action)) {
        recorder_free_returned(&call->receipt, succeeded, now_ns - call->start_ns);
        if (call->owner && !succeeded)
            gpu_owned_restore(request->address, call->owner);
        if (!call->owner && request->address && succeeded)
            recorder_lose(LOST_UNKNOWN_FREES, 1);
        return;
    }
    if (action >= GPU_CREATE && action <= GPU_UNMAP)
        gpu_mapped_exit(vendor, call, succeeded);
    if (outcome == GPU_OUT_OF_MEMORY && action != GPU_NOTHING && action != GPU_SETTLE)
        report_failure(vendor, request);
    if (!succeeded || action == GPU_NOTHING || action == GPU_NEW_CONTEXT ||
        (action > GPU_CREATE && action <= GPU_UNMAP))
        return;
    if (action == GPU_RESET) {
        gpu_context_destroyed(vendor, call->context);
        return;
    }
    if (action == GPU_ALLOC || action == GPU_ALLOC_ARRAY)
        record_plain(vendor, call, now_ns - call->start_ns);
    else
        record_pooled(vendor, &call->request);
    sample_driver(vendor, call, now_ns);
}

void gpu_forked(void) {
    gpu_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(&devices, 0, sizeof devices);
    gpu_owned_forked();
    gpu_mapped_forked();
    gpu_ordered_forked();
    gpu_graphs_forked();
    gpu_flusher_forked();
}
