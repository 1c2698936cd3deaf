#include "capture/backends/gpu/devices.h"

#include "base/clock.h"
#include "capture/backends/gpu/budget.h"

#define SAMPLE_AFTER_BYTES (64 * MIB)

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
        allocation->role = recorder_segments_are_reported(pool) ? ROLE_SUPPLY : ROLE_SEGMENT;
        allocation->pool = pool;
    }
}

void gpu_sample_driver(const struct gpu_vendor *vendor, const struct gpu_call *call, uint64_t now_ns) {
    int device = call->request.device;
    if (device < 0 || device >= SPOOL_MAX_DEVICES)
        return;
    /* Stream-ordered memory mostly comes from what its pool has already, whatever its size. */
    bool took_much = call->request.size_bytes >= SAMPLE_AFTER_BYTES && call->request.action != GPU_ALLOC_ASYNC;
    bool is_due = took_much || now_ns - devices.sampled_ns[device] >= GPU_SAMPLE_EVERY_NS;
    if (!is_due || !gpu_budget_allows(&devices.budget, now_ns))
        return;
    devices.sampled_ns[device] = now_ns;
    uint64_t free_bytes, total_bytes, context;
    uint64_t start_ns = clock_now_ns();
    bool is_known = vendor->current_device(&context) == device && vendor->memory_info(&free_bytes, &total_bytes);
    gpu_budget_charge(&devices.budget, start_ns);
    if (is_known)
        recorder_sample_device((struct device_key){vendor->kind, device}, total_bytes - free_bytes);
}

void gpu_devices_forked(void) {
    memset(&devices, 0, sizeof devices);
}
