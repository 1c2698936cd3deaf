/* Turns a call's entry and exit into the recorder's events. */
#include "base/clock.h"
#include "capture/backends/gpu/devices.h"
#include "capture/backends/gpu/flusher.h"
#include "capture/backends/gpu/graphs.h"
#include "capture/backends/gpu/lock.h"
#include "capture/backends/gpu/mapped.h"
#include "capture/backends/gpu/ordered.h"
#include "capture/backends/gpu/owned.h"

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
    call->owner = 0;
    call->released = NULL;
    call->context = 0;
    if (is_free(request->action)) {
        if (request->address && request->action == GPU_FREE_ARRAY)
            request->address |= GPU_HANDLE_BIT;
        if (request->address)
            call->owner = gpu_owned_free(request->address, &call->receipt);
    } else if (request->action == GPU_RELEASE) {
        gpu_mapped_releasing(call);
    } else if (request->action != GPU_NOTHING && request->action != GPU_UNMAP) {
        /* Before the call: after a failed one, HIP must not be called on this thread. */
        int current = vendor->current_device(&call->context);
        if (request->device == GPU_CURRENT_DEVICE)
            request->device = current;
    }
    call->start_ns = clock_now_ns();
}

/* A pluggable allocator may take a framework's segments from a stream-ordered pool. */
static bool supplies_framework(void) {
    const char *pool = recorder_segments_are_reported(NULL) ? recorder_framework_pool() : NULL;
    return pool && recorder_segments_are_reported(pool);
}

static void report_failure(const struct gpu_vendor *vendor, const struct gpu_request *request) {
    struct allocation asked = {.device = {vendor->kind, GREATER(request->device, 0)}};
    if (request->device == GPU_HOST)
        asked.device = (struct device_key){DEVICE_PINNED, 0};
    if (request->action == GPU_ALLOC || request->action == GPU_CREATE ||
        (request->action == GPU_ALLOC_ASYNC && supplies_framework()))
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

static void record_ordered(const struct gpu_vendor *vendor, struct gpu_request *request, uint64_t driver_ns) {
    uint64_t address = gpu_result(request);
    if (!address)
        return;
    vendor->locate(request, address);
    if (supplies_framework()) {
        struct allocation supply = {.device = gpu_device_key(vendor, request->device),
                                    .role = ROLE_SUPPLY,
                                    .address = address,
                                    .driver_ns = driver_ns};
        gpu_owned_alloc(&supply, 0);
    } else {
        gpu_owned_alloc_ordered(vendor, request, address);
    }
}

/* Gives whether the call may have changed how much of the device is in use. */
static bool record_success(const struct gpu_vendor *vendor, struct gpu_call *call, uint64_t driver_ns) {
    struct gpu_request *request = &call->request;
    switch (request->action) {
    case GPU_ALLOC:
    case GPU_ALLOC_ARRAY:
        record_plain(vendor, call, driver_ns);
        return true;
    case GPU_ALLOC_ASYNC:
        record_ordered(vendor, request, driver_ns);
        return true;
    case GPU_CREATE:
        return gpu_mapped_created(vendor, call);
    case GPU_RETAIN:
    case GPU_RELEASE:
    case GPU_MAP:
    case GPU_UNMAP:
        gpu_mapped_changed(call);
        return false;
    case GPU_INSTANTIATE:
        gpu_graph_instantiated(vendor, request);
        return true;
    case GPU_LAUNCH_GRAPH:
        gpu_graph_launched(vendor, request);
        return true;
    case GPU_DESTROY_GRAPH:
        gpu_graph_destroyed(request->address);
        return true;
    case GPU_DESTROY_POOL:
        gpu_ordered_pool_destroyed(request->pool);
        return true;
    case GPU_SETTLE:
        gpu_ordered_settle(vendor);
        return true;
    case GPU_RESET:
        gpu_context_destroyed(vendor, call->context);
        return false;
    default:
        return false;
    }
}

/* The free itself was recorded on entry. */
static void finish_free(const struct gpu_call *call, bool succeeded, uint64_t driver_ns) {
    recorder_free_returned(&call->receipt, succeeded, driver_ns);
    if (call->owner && !succeeded)
        gpu_owned_restore(call->request.address, call->owner);
    if (!call->owner && call->request.address && succeeded)
        recorder_lose(LOST_UNKNOWN_FREES, 1);
}

void gpu_exit(const struct gpu_vendor *vendor, struct gpu_call *call, enum gpu_outcome outcome) {
    enum gpu_action action = call->request.action;
    uint64_t now_ns = clock_now_ns();
    uint64_t driver_ns = now_ns - call->start_ns;
    if (is_free(action)) {
        finish_free(call, outcome == GPU_SUCCEEDED, driver_ns);
    } else if (outcome == GPU_SUCCEEDED) {
        if (record_success(vendor, call, driver_ns))
            gpu_sample_driver(vendor, call, now_ns);
    } else if (outcome == GPU_OUT_OF_MEMORY && action != GPU_NOTHING && action != GPU_SETTLE) {
        report_failure(vendor, &call->request);
    }
}

uint64_t gpu_block_address(uint64_t handle) {
    if (gpu_owned_has(handle | GPU_HANDLE_BIT))
        return handle | GPU_HANDLE_BIT;
    return gpu_mapped_block_at(handle);
}

void gpu_forget(void) {
    pthread_mutex_lock(&gpu_lock);
    gpu_owned_forget();
    gpu_mapped_forget();
    gpu_ordered_forget();
    gpu_graphs_forget();
    pthread_mutex_unlock(&gpu_lock);
}

void gpu_forked(void) {
    gpu_lock_forked();
    gpu_devices_forked();
    gpu_owned_forked();
    gpu_mapped_forked();
    gpu_ordered_forked();
    gpu_graphs_forked();
    gpu_flusher_forked();
}
