/* The calls about segments that a framework reports itself. Each is one turn in the recorder. */
#include "capture/recorder/enter.h"
#include "capture/recorder/tables/reported.h"
#include "capture/recorder/teardown.h"
#include "capture/recorder/thread.h"

void recorder_add_reported_segment(const struct allocation *reported) {
    teardown_catch_up();
    struct transaction transaction;
    if (!recorder_enter(&transaction, WITH_STACK | OPENS_SPOOL))
        return;
    struct supply supply = {0};
    if (this_thread.workspace) {
        supply = this_thread.workspace->supply;
        this_thread.workspace->supply = (struct supply){0};
    }
    struct allocation segment = *reported;
    segment.driver_ns = supply.driver_ns;
    struct tracked_device *device = devices_get(transaction.store, segment.device);
    if (device)
        reported_add(&transaction, device, &segment);
    if (device && supply.sampled_bytes)
        devices_sample(&transaction, device, supply.sampled_bytes);
    recorder_leave(&transaction);
}

void recorder_remove_reported_segments(const struct allocation *range) {
    if (teardown_puts_off_free(recorder_remove_reported_segments, range))
        return;
    struct transaction transaction;
    if (!recorder_enter(&transaction, WITH_STACK))
        return;
    struct tracked_device *device = devices_find(range->device);
    struct workspace *workspace = this_thread.workspace;
    if (device)
        reported_remove(&transaction, device, range, workspace ? &workspace->returned_segment : NULL);
    recorder_leave(&transaction);
}

void recorder_unmap_behind_framework(const struct allocation *range) {
    /* The framework may well know, in a free that has been put off. */
    if (teardown_is_under_way())
        return;
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    struct tracked_device *device = devices_find(range->device);
    if (device)
        reported_unmap(transaction.store, device, range);
    recorder_leave(&transaction);
}

bool recorder_remap_behind_framework(const struct allocation *range) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    struct tracked_device *device = devices_find(range->device);
    bool was_unmapped = device && reported_remap(transaction.store, device, range);
    recorder_leave(&transaction);
    return was_unmapped;
}

uint64_t recorder_unmapped_bytes(struct device_key key) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return 0;
    const struct tracked_device *device = devices_find(key);
    uint64_t bytes = device ? device->record->unmapped.bytes : 0;
    recorder_leave(&transaction);
    return bytes;
}
