#include "capture/backends/torch/pool_facts.h"

#include "capture/backends/torch/settings.h"
#include "capture/backends/torch/tracker.h"

enum { IS_DESCRIBED = 1 << 30 }; /* beside the bits of enum device_unknown */
enum driver_view { DRIVER_SILENT, DRIVER_SEEN, DRIVER_LOST };

static struct {
    enum device_kind gpu_kind;
    atomic_bool described_cpu, has_past;
    _Atomic enum driver_view driver;
    _Atomic unsigned described[DEVICE_KINDS][SPOOL_MAX_DEVICES];
    _Atomic uint64_t reserved_bytes[DEVICE_KINDS][SPOOL_MAX_DEVICES];
} facts;

void pool_facts_start(enum device_kind gpu_kind) {
    facts.gpu_kind = gpu_kind;
}

/* What cannot be told of a device's pool at present. */
static unsigned find_unknown(struct device_key key) {
    if (key.kind != facts.gpu_kind)
        return UNKNOWN_FROM_REPORTS | UNKNOWN_SEGMENTS;
    if (tracker_is_attached())
        return tracker_unknown(key);
    enum driver_view lost = DRIVER_LOST;
    if (facts.driver == DRIVER_LOST && atomic_compare_exchange_strong(&facts.driver, &lost, DRIVER_SILENT))
        recorder_drop_segments(TORCH_POOL);
    /* A segment reaches the driver before its first tensor reaches us. */
    return UNKNOWN_FROM_REPORTS | (facts.driver == DRIVER_SILENT ? UNKNOWN_SEGMENTS : 0);
}

/* Gives what cannot be told. */
static unsigned describe_gpu(struct device_key key) {
    unsigned unknown = find_unknown(key);
    if (facts.described[key.kind][key.index] != (unknown | IS_DESCRIBED)) {
        facts.described[key.kind][key.index] = unknown | IS_DESCRIBED;
        recorder_describe_device(key, &(struct device_description){.unknown = unknown});
        recorder_describe_pool(key, TORCH_POOL, OWNER_PYTORCH, unknown);
        tracker_warn();
    }
    return unknown;
}

/* CPU tensors come straight from malloc, so their pool has no name and no segments. */
void pool_facts_describe_cpu(void) {
    if (!facts.described_cpu && !atomic_exchange(&facts.described_cpu, true))
        recorder_describe_pool((struct device_key){DEVICE_CPU, 0}, NULL, OWNER_PYTORCH, 0);
}

void pool_facts_describe(struct device_key device) {
    if (device.kind == DEVICE_CPU)
        pool_facts_describe_cpu();
    else
        describe_gpu(device);
}

/* Where the segments are unknown, the allocator's total stands in. */
void pool_facts_follow(struct device_key device, uint64_t reserved_bytes) {
    unsigned unknown = describe_gpu(device);
    if ((unknown & UNKNOWN_SEGMENTS) &&
        atomic_exchange(&facts.reserved_bytes[device.kind][device.index], reserved_bytes) != reserved_bytes)
        recorder_pool_size(device, TORCH_POOL, reserved_bytes);
    if (device.kind == facts.gpu_kind)
        torch_settings_follow(device);
}

void pool_facts_driver_is_seen(void) {
    if (!facts.has_past)
        facts.driver = DRIVER_SEEN;
}

void pool_facts_driver_is_unseen(void) {
    facts.driver = DRIVER_LOST;
}

void pool_facts_wake(bool has_past) {
    facts.has_past = has_past;
    for (size_t kind = 0; kind < DEVICE_KINDS; kind++) {
        for (size_t index = 0; index < SPOOL_MAX_DEVICES; index++) {
            facts.described[kind][index] = 0;
            facts.reserved_bytes[kind][index] = 0;
        }
    }
}

bool pool_facts_has_past(void) {
    return facts.has_past;
}
