/* Failed allocations, and what was live at the first and the latest. */
#include "capture/recorder/state.h"

/* Into the copy that no committed failure refers to. Gives its table, or 0 if there is no room. */
static uint64_t copy_live_table(uint32_t device) {
    struct store *store = &recorder.store;
    enum spool_table_id table = SPOOL_FAILURE_STATE;
    while (table == store->header->first_failure.table || table == store->header->latest_failure.table)
        table++;
    *store_edit(store, &store->header->tables[table].state.count) = 0;
    for (uint64_t i = 0; i < store_count(store, SPOOL_LIVE); i++) {
        const struct spool_entry *memory = store_record(store, SPOOL_LIVE, i);
        if (memory->kind == SPOOL_VACANT || memory->device != device)
            continue;
        struct spool_entry *copy = store_append(store, table);
        if (!copy)
            return 0;
        *copy = *memory;
        store_commit(store); /* the undo log could not hold them all */
    }
    return table;
}

static void add_failure(const struct visit *visit, struct tracked_device *device,
                        const struct failed_allocation *failure) {
    struct store *store = &recorder.store;
    struct spool_failure_state state = {.table = copy_live_table(device->slot)};
    state.failure = (struct spool_failure){
        .time_ns = visit->time_ns,
        .size_bytes = failure->size_bytes,
        .stream = failure->stream,
        .live_bytes = device->record->state.live.bytes,
        .reserved_bytes = device->record->state.reserved.bytes,
        .free_bytes = failure->free_bytes,
        .total_bytes = failure->total_bytes,
        .stack = stacks_intern(visit),
        .detail = store_text(store, failure->detail),
        .device = device->slot,
        .thread = this_thread.id,
    };
    struct spool_failure *record = store_push(store, SPOOL_FAILURES);
    if (record)
        *record = state.failure;
    (*store_edit(store, &device->record->failures))++;
    if (!store->header->first_failure.failure.time_ns)
        *store_edit(store, &store->header->first_failure) = state;
    *store_edit(store, &store->header->latest_failure) = state;
}

/* A pool knows what was asked of it, but only the driver's refusal just before knew the state of the device. */
static struct failed_allocation with_refusal(struct failed_allocation failure, struct workspace *workspace) {
    const struct failed_allocation *refusal = &workspace->refusal;
    if (failure.device.kind == DEVICE_CUSTOM)
        failure.device = refusal->device;
    if (failure.device.kind == refusal->device.kind && failure.device.index == refusal->device.index) {
        failure.free_bytes = refusal->free_bytes;
        failure.total_bytes = refusal->total_bytes;
        failure.detail = workspace->refusal_detail[0] ? workspace->refusal_detail : failure.detail;
    }
    return failure;
}

void recorder_failure(const struct failed_allocation *reported) {
    /* A refusal that is older than this belongs to an earlier request, which the pool recovered from. */
    const uint64_t recent_ns = 10000000000;
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_STACK | VISIT_OPENS))
        return;
    struct workspace *workspace = this_thread.workspace;
    struct failed_allocation failure = *reported;
    if (failure.role == ROLE_SEGMENT || (failure.role == ROLE_PLAIN && this_thread.grows_pool)) {
        if (workspace) {
            workspace->refusal = failure;
            workspace->refused_ns = visit.time_ns;
            strncpy(workspace->refusal_detail, failure.detail ? failure.detail : "",
                    sizeof workspace->refusal_detail - 1);
        }
    } else {
        if (workspace && workspace->refused_ns && visit.time_ns - workspace->refused_ns < recent_ns &&
            failure.role == ROLE_BLOCK)
            failure = with_refusal(failure, workspace);
        if (workspace)
            workspace->refused_ns = 0;
        struct tracked_device *device = devices_get(failure.device);
        if (device)
            add_failure(&visit, device, &failure);
    }
    recorder_leave(&visit);
}
