#include "capture/recorder/tables/failures.h"

#include "base/clock.h"
#include "capture/recorder/tables/devices.h"
#include "capture/recorder/tables/stacks.h"
#include "capture/recorder/tables/tensors.h"
#include "capture/recorder/tables/waits.h"
#include "capture/recorder/thread.h"

/* A refusal that is older than this belongs to an earlier request, which the pool recovered from. */
#define REFUSAL_LASTS_NS (10 * NS_PER_S)

static void add_failure(const struct transaction *transaction, struct tracked_device *device,
                        const struct failed_allocation *failure) {
    struct store *store = transaction->store;
    struct spool_failure kept = {
        .time_ns = transaction->time_ns,
        .size_bytes = failure->size_bytes,
        .stream = failure->stream,
        .live_bytes = device->record->state.live.bytes,
        .reserved_bytes = device->record->state.reserved.bytes,
        .free_bytes = failure->free_bytes,
        .total_bytes = failure->total_bytes,
        .limit_bytes = failure->limit_bytes,
        .pool = store_text(store, failure->pool),
        .stack = stacks_intern(transaction),
        .detail = store_text(store, failure->detail),
        .device = device->slot,
        .thread = this_thread.id,
    };
    if (failure->tensor)
        tensors_describe(&kept.tensor, failure->tensor, transaction->time_ns);
    struct spool_failure *record = store_push(store, SPOOL_FAILURES);
    if (record)
        *record = kept;
    (*store_edit(store, &device->record->failures))++;
    if (device->has_waits)
        waits_note_failure(store, device);
    if (!store->header->first_failure.time_ns)
        *store_edit(store, &store->header->first_failure) = kept;
    *store_edit(store, &store->header->latest_failure) = kept;
}

/* A pool knows what was asked of it, but only the driver's refusal just before knew the state of the device. */
static void add_refusal_detail(struct failed_allocation *failure, const struct refusal *refusal) {
    struct device_key refused = refusal->failure.device;
    if (failure->device.kind == DEVICE_CUSTOM)
        failure->device = refused;
    if (failure->device.kind != refused.kind || failure->device.index != refused.index)
        return;
    failure->free_bytes = refusal->failure.free_bytes;
    failure->total_bytes = refusal->failure.total_bytes;
    if (refusal->detail[0])
        failure->detail = refusal->detail;
}

void failures_add(const struct transaction *transaction, const struct failed_allocation *reported) {
    struct failed_allocation failure = *reported;
    if (this_thread.workspace) {
        struct refusal *refusal = &this_thread.workspace->refusal;
        bool is_recent = refusal->time_ns && transaction->time_ns - refusal->time_ns < REFUSAL_LASTS_NS;
        if (is_recent && failure.role == ROLE_BLOCK)
            add_refusal_detail(&failure, refusal);
        refusal->time_ns = 0;
    }
    struct tracked_device *device = devices_get(transaction->store, failure.device);
    if (device)
        add_failure(transaction, device, &failure);
}

void failures_keep_refusal(const struct transaction *transaction, const struct failed_allocation *failure) {
    if (!this_thread.workspace)
        return;
    struct refusal *refusal = &this_thread.workspace->refusal;
    refusal->time_ns = transaction->time_ns;
    refusal->failure = *failure;
    strncpy(refusal->detail, failure->detail ? failure->detail : "", sizeof refusal->detail - 1);
}
