#include "capture/backends/torch/pool_segments.h"

#include "base/numbers.h"
#include "capture/backends/torch/backlog.h"
#include "capture/backends/torch/pool_names.h"

#define SMALL_SEGMENT_BYTES (2 * MIB)

static enum device_kind gpu_kind;

/* Each is guarded by the allocator's lock of that device. */
static struct device_segments {
    uint64_t reserved_bytes;
    bool is_given_up;
} devices[SPOOL_MAX_DEVICES];

void pool_segments_start(enum device_kind kind) {
    gpu_kind = kind;
}

void pool_segments_follow(const struct trace_entry *entry) {
    struct device_key key = {gpu_kind, entry->device};
    struct device_segments *device = &devices[key.index];
    if (device->is_given_up)
        return;
    struct pool_name pool = pool_name_of(key, entry->pool);
    struct allocation segment = {.device = key,
                                 .role = ROLE_SEGMENT,
                                 .address = entry->address,
                                 .size_bytes = entry->size_bytes,
                                 .stream = entry->stream,
                                 .pool = pool.text};
    if (entry->action == ACTION_SEGMENT_FREE || entry->action == ACTION_SEGMENT_UNMAP) {
        device->reserved_bytes -= segment.size_bytes;
        recorder_remove_reported_segments(&segment);
        return;
    }
    if (entry->action == ACTION_SEGMENT_MAP)
        segment.flags |= MEMORY_MAPPED;
    if (entry->size_bytes == SMALL_SEGMENT_BYTES)
        segment.flags |= MEMORY_SMALL;
    device->reserved_bytes += segment.size_bytes;
    recorder_add_reported_segment(&segment);
}

static void remove_all(struct device_key device) {
    recorder_remove_reported_segments(
        &(struct allocation){.device = device, .role = ROLE_SEGMENT, .size_bytes = UINT64_MAX});
}

RARE void pool_segments_give_up(struct device_key device) {
    devices[device.index].is_given_up = true;
    remove_all(device);
}

void pool_segments_check_total(struct device_key device, uint64_t reserved_bytes) {
    const struct device_segments *segments = &devices[device.index];
    if (backlog_state != BACKLOG_NONE || segments->is_given_up || segments->reserved_bytes == reserved_bytes)
        return;
    pool_segments_give_up(device);
    recorder_note("PyTorch's segments do not add up to the total that it reports, so only that total is recorded.");
}

bool pool_segments_are_known(struct device_key device) {
    return !devices[device.index].is_given_up && backlog_state != BACKLOG_LOST;
}

void pool_segments_await_list(void) {
    backlog_begin();
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        devices[i].reserved_bytes = 0;
}

void pool_segments_end_list(bool is_whole) {
    if (backlog_state == BACKLOG_NONE)
        return;
    backlog_end(is_whole ? pool_segments_follow : NULL);
    for (int i = 0; backlog_state == BACKLOG_LOST && i < SPOOL_MAX_DEVICES; i++) {
        if (devices[i].reserved_bytes)
            remove_all((struct device_key){gpu_kind, i});
        devices[i].reserved_bytes = 0;
    }
}
