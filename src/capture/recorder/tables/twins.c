#include "capture/recorder/tables/twins.h"

static bool add_device_twin(struct store *store, uint64_t index) {
    struct spool_device *twin = store_append(store, SPOOL_TWIN_DEVICES);
    if (!twin)
        return false;
    const struct spool_device *device = store_record(store, SPOOL_DEVICES, index);
    uint64_t live_bytes = device->state.live.bytes, reserved_bytes = device->state.reserved.bytes;
    /* Not by a compound literal, which may be built on the stack, and a thread's stack may be small. */
    memset(twin, 0, sizeof *twin);
    twin->state = (struct spool_device_state){.live = device->state.live, .reserved = device->state.reserved};
    twin->peak = (struct spool_peak){
        .bytes = live_bytes, .time_ns = twins_start_ns(store), .generation = 1, .reserved_bytes = reserved_bytes};
    twin->reserved_peak = (struct spool_reserved_peak){reserved_bytes, twins_start_ns(store)};
    twin->unmapped = (struct spool_unmapped){.bytes = device->unmapped.bytes, .most_bytes = device->unmapped.bytes};
    twin->failures = device->failures;
    twin->outline.clock.shift = OUTLINE_FIRST_SHIFT;
    twin->outline.lowest[0] = twin->outline.highest[0] = live_bytes;
    twin->outline.reserved[0] = reserved_bytes;
    return true;
}

static bool add_account_twin(struct store *store, uint64_t index) {
    struct spool_account *twin = store_append(store, SPOOL_TWIN_ACCOUNTS);
    if (!twin)
        return false;
    const struct spool_account *account = store_record(store, SPOOL_ACCOUNTS, index);
    /* The heap gives nothing back, so the room that an earlier region's twin had in this slot is used again. */
    spool_ref room = twin->climb.records;
    *twin = (struct spool_account){.state.live = account->state.live,
                                   .stack = account->stack,
                                   .device = account->device,
                                   .climber = account->climber,
                                   .climb = {.joined = account->climb.joined, .records = room}};
    return true;
}

static bool add_range_twin(struct store *store, uint64_t index) {
    struct spool_range_totals *twin = store_append(store, SPOOL_TWIN_RANGE_TOTALS);
    if (!twin)
        return false;
    const struct spool_range_totals *totals = store_record(store, SPOOL_RANGE_TOTALS, index);
    *twin = (struct spool_range_totals){.name = totals->name};
    return true;
}

static const struct twinned {
    enum spool_table_id table, twins;
    bool (*add_twin)(struct store *store, uint64_t index);
} twinned[] = {
    {SPOOL_DEVICES, SPOOL_TWIN_DEVICES, add_device_twin},
    {SPOOL_ACCOUNTS, SPOOL_TWIN_ACCOUNTS, add_account_twin},
    {SPOOL_RANGE_TOTALS, SPOOL_TWIN_RANGE_TOTALS, add_range_twin},
};

static bool twin_table(struct store *store, const struct twinned *each) {
    *store_edit(store, &store->header->tables[each->twins].state.count) = 0;
    for (uint64_t i = 0; i < store_count(store, each->table); i++) {
        /* The undo log could not hold them all. */
        store_commit(store);
        if (!each->add_twin(store, i))
            return false;
    }
    return true;
}

void twins_begin(struct transaction *transaction, uint32_t next_correlation) {
    struct store *store = transaction->store;
    struct spool_header *header = store->header;
    /* All that has happened so far is then earlier than the region. */
    transaction_next(transaction);
    *store_edit(store, &header->region_start_ns) = transaction->time_ns;
    struct spool_region *region = store_edit(store, &header->region);
    *region = (struct spool_region){.next_correlation = next_correlation};
    for (size_t ring = 0; ring < SPOOL_RINGS; ring++)
        region->pushed_before[ring] = store_count(store, ring);
    for (size_t loss = 0; loss < SPOOL_LOSSES; loss++)
        region->lost_before[loss] = __atomic_load_n(&header->losses[loss], __ATOMIC_RELAXED);
    for (size_t i = 0; i < COUNT_OF(twinned) && twins_start_ns(store); i++)
        if (!twin_table(store, &twinned[i]))
            twins_end(store);
}

void twins_follow(struct store *store, enum spool_table_id table) {
    for (size_t i = 0; i < COUNT_OF(twinned) && twins_start_ns(store); i++)
        if (twinned[i].table == table && !twinned[i].add_twin(store, store_count(store, table) - 1))
            twins_end(store);
}

void twins_end(struct store *store) {
    *store_edit(store, &store->header->region_start_ns) = 0;
}
