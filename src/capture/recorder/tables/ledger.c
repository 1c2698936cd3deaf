#include "capture/recorder/tables/ledger.h"

#include "base/numbers.h"
#include "capture/recorder/tables/windows.h"

/* The first buckets of a stack's series last about half a millisecond. */
enum { FLOOR_FIRST_SHIFT = 19 };

static bool regions_are_frozen;

bool ledger_open_account(struct store *store, const struct tracked_device *device, spool_ref stack, uint32_t *index) {
    struct spool_account *account = store_append(store, SPOOL_ACCOUNTS);
    if (!account)
        return false;
    *account = (struct spool_account){.stack = stack, .device = device->slot, .state.clock.shift = FLOOR_FIRST_SHIFT};
    *index = (uint32_t)store_count(store, SPOOL_ACCOUNTS) - 1;
    return true;
}

uint32_t ledger_account_for(struct store *store, const struct tracked_device *device, spool_ref ref) {
    if (!ref)
        return device->unknown_account;
    /* Account 0 is always an unknown one, so 0 can end the chain. Readers ignore the links, so they need no undoing. */
    uint32_t *link = &((struct spool_stack *)store_heap(store, ref))->account;
    while (*link) {
        struct spool_account *account = store_record(store, SPOOL_ACCOUNTS, *link);
        if (account->device == device->slot)
            return *link;
        link = &account->next;
    }
    if (ledger_open_account(store, device, ref, link))
        return *link;
    store_lose(store, LOST_STACKS, 1);
    return device->unknown_account;
}

static void apply(struct spool_holding *holding, uint64_t bytes, enum ledger_change change) {
    if (change == LEDGER_FREE) {
        holding->bytes -= bytes;
        holding->blocks--;
    } else {
        holding->bytes += bytes;
        holding->blocks++;
    }
}

static void post_to_account(struct store *store, struct spool_account *account, const struct spool_device *device,
                            uint64_t bytes, enum ledger_change change, uint64_t time_ns) {
    struct spool_account_state *state = &account->state;
    /* Copying every share at each new peak would be quadratic; instead a share is saved when it next changes. */
    if (state->generation != device->peak.generation) {
        state->generation = device->peak.generation;
        state->at_peak = state->live;
    }
    if (!series_is_current(state->clock, time_ns)) {
        store_save(store, account->floors, sizeof account->floors);
        state->clock = series_advance(state->clock, account->floors, SPOOL_FLOOR_BUCKETS, SERIES_LOWEST,
                                      state->live.bytes, time_ns);
    }
    apply(&state->live, bytes, change);
    if (state->live.bytes < account->floors[state->clock.last])
        *store_edit(store, &account->floors[state->clock.last]) = state->live.bytes;
    if (change == LEDGER_ALLOC) {
        state->allocs++;
        state->allocated_bytes += bytes;
    }
}

static void raise_to(struct store *store, uint64_t *highest, uint64_t level) {
    if (level > *highest)
        *store_edit(store, highest) = level;
}

static void set_peak(struct store *store, struct spool_device *device, uint64_t time_ns) {
    struct spool_peak *peak = store_edit(store, &device->peak);
    *peak = (struct spool_peak){.bytes = device->state.live.bytes,
                                .time_ns = time_ns,
                                .generation = peak->generation + 1,
                                .reserved_bytes = device->state.reserved.bytes,
                                .unrecorded = !gates.logs};
}

static void set_reserved_peak(struct store *store, struct spool_device *device, uint64_t time_ns) {
    *store_edit(store, &device->reserved_peak) = (struct spool_reserved_peak){device->state.reserved.bytes, time_ns};
}

static void follow_levels(struct store *store, struct spool_device *device, uint64_t time_ns) {
    uint64_t live = device->state.live.bytes;
    uint64_t reserved = device->state.reserved.bytes;
    struct spool_outline *outline = &device->outline;
    uint32_t last = outline->clock.last;
    if (live < outline->lowest[last])
        *store_edit(store, &outline->lowest[last]) = live;
    raise_to(store, &outline->highest[last], live);
    raise_to(store, &outline->reserved[last], reserved);
    /* A peak from while recording was stopped has no stacks, so a recorded one that only equals it takes its place.
     * That is common, since a region often repeats its warm-up. */
    if (live > device->peak.bytes || (live == device->peak.bytes && device->peak.unrecorded && gates.logs))
        set_peak(store, device, time_ns);
    if (reserved > device->reserved_peak.bytes)
        set_reserved_peak(store, device, time_ns);
}

static void follow_newest_range(struct store *store, const struct tracked_device *device) {
    struct spool_header *header = store->header;
    if (!header->open_range_count)
        return;
    struct spool_open_range *range = &header->open_ranges[header->open_range_count - 1];
    if (device->record->state.live.bytes > range->high_bytes) {
        store_edit(store, range)->high_bytes = device->record->state.live.bytes;
        range->high_device = (uint16_t)(device->slot + 1);
    }
}

static void follow_region(struct tracked_device *device, bool is_block, enum ledger_change change) {
    struct region_usage *region = &device->region;
    region->live_bytes = device->record->state.live.bytes;
    region->peak_bytes = GREATER(region->peak_bytes, region->live_bytes);
    region->peak_reserved_bytes = GREATER(region->peak_reserved_bytes, device->record->state.reserved.bytes);
    if (!is_block)
        return;
    if (change == LEDGER_ALLOC)
        region->allocs++;
    else if (change == LEDGER_FREE)
        region->frees++;
    else if (region->frees)
        region->frees--;
}

static void count_change(struct spool_device_state *state, enum ledger_change change) {
    if (change == LEDGER_ALLOC)
        state->allocs++;
    else if (change == LEDGER_FREE)
        state->frees++;
    else
        state->frees--;
}

void ledger_post(const struct transaction *transaction, struct tracked_device *device, const struct spool_entry *memory,
                 enum ledger_change change, uint64_t driver_ns) {
    struct store *store = transaction->store;
    uint64_t time_ns = transaction->time_ns;
    struct spool_device *record = device->record;
    if (!series_is_current(record->outline.clock, time_ns))
        spool_outline_advance(store_edit(store, &record->outline), &record->state, time_ns);

    struct spool_account *account = store_record(store, SPOOL_ACCOUNTS, memory->account);
    store_save(store, &account->state, sizeof account->state);
    struct spool_device_state *state = store_edit(store, &record->state);
    bool is_block = memory->kind == EVENT_ALLOC;
    if (is_block) {
        post_to_account(store, account, record, memory->size_bytes, change, time_ns);
        apply(&state->live, memory->size_bytes, change);
        count_change(state, change);
    }
    /* A plain allocation is a block and a segment at once. */
    if (!is_block || (memory->flags & MEMORY_PLAIN)) {
        apply(&state->reserved, memory->size_bytes, change);
        if (change == LEDGER_ALLOC && !(memory->flags & MEMORY_SAMPLED))
            account->state.driver_calls++;
        account->state.driver_ns += driver_ns;
    }
    follow_levels(store, record, time_ns);
    follow_newest_range(store, device);
    if (!regions_are_frozen)
        follow_region(device, is_block, change);
}

void ledger_move(const struct transaction *transaction, const struct tracked_device *device,
                 const struct spool_entry *block, uint32_t to_account) {
    struct store *store = transaction->store;
    struct spool_account *from = store_record(store, SPOOL_ACCOUNTS, block->account);
    struct spool_account *to = store_record(store, SPOOL_ACCOUNTS, to_account);
    store_save(store, &from->state, sizeof from->state);
    store_save(store, &to->state, sizeof to->state);
    post_to_account(store, from, device->record, block->size_bytes, LEDGER_FREE, transaction->time_ns);
    from->state.allocs--;
    from->state.allocated_bytes -= block->size_bytes;
    post_to_account(store, to, device->record, block->size_bytes, LEDGER_ALLOC, transaction->time_ns);
    if (block->born_ns <= device->record->peak.time_ns) {
        apply(&from->state.at_peak, block->size_bytes, LEDGER_FREE);
        apply(&to->state.at_peak, block->size_bytes, LEDGER_ALLOC);
    }
    /* The time of a single call is not kept, so it takes the mean along. */
    if ((block->flags & MEMORY_PLAIN) && from->state.driver_calls) {
        uint64_t mean_ns = from->state.driver_ns / from->state.driver_calls;
        from->state.driver_calls--;
        from->state.driver_ns -= mean_ns;
        to->state.driver_calls++;
        to->state.driver_ns += mean_ns;
    }
}

void ledger_add_driver_time(struct store *store, uint32_t account, uint64_t driver_ns) {
    struct spool_account *record = store_record(store, SPOOL_ACCOUNTS, account);
    *store_edit(store, &record->state.driver_ns) += driver_ns;
}

void ledger_reset_peak(const struct transaction *transaction, struct tracked_device *device) {
    set_peak(transaction->store, device->record, transaction->time_ns);
    set_reserved_peak(transaction->store, device->record, transaction->time_ns);
    if (!regions_are_frozen) {
        device->region.peak_bytes = device->record->state.live.bytes;
        device->region.peak_reserved_bytes = device->record->state.reserved.bytes;
    }
}

void ledger_begin_region(struct tracked_device *device) {
    const struct spool_device_state *state = &device->record->state;
    device->region = (struct region_usage){.start_bytes = state->live.bytes,
                                           .live_bytes = state->live.bytes,
                                           .peak_bytes = state->live.bytes,
                                           .peak_reserved_bytes = state->reserved.bytes};
}

void ledger_freeze_regions(bool frozen) {
    regions_are_frozen = frozen;
}
