/* The figures that stay exact for the whole run, whatever the rings forget: levels, peaks and each stack's share. */
#include "base/numbers.h"
#include "capture/recorder/state.h"

/* The first buckets of a stack's series last about half a millisecond. */
enum { FLOOR_FIRST_SHIFT = 19 };

bool ledger_open_account(struct tracked_device *device, spool_ref stack, uint32_t *index) {
    struct spool_account *account = store_append(&recorder.store, SPOOL_ACCOUNTS);
    if (!account)
        return false;
    *account = (struct spool_account){.stack = stack, .device = device->slot, .state.clock.shift = FLOOR_FIRST_SHIFT};
    *index = (uint32_t)store_count(&recorder.store, SPOOL_ACCOUNTS) - 1;
    return true;
}

uint32_t ledger_account_for(struct tracked_device *device, spool_ref ref) {
    if (!ref)
        return device->unknown_account;
    /* Account 0 is always an unknown one, so 0 can end the chain. Readers ignore the links, so they need no undoing. */
    uint32_t *link = &((struct spool_stack *)store_heap(&recorder.store, ref))->account;
    while (*link) {
        struct spool_account *account = store_record(&recorder.store, SPOOL_ACCOUNTS, *link);
        if (account->device == device->slot)
            return *link;
        link = &account->next;
    }
    if (ledger_open_account(device, ref, link))
        return *link;
    recorder_lose(LOST_STACKS, 1);
    return device->unknown_account;
}

static void move(struct spool_holding *holding, uint64_t bytes, bool adds) {
    holding->bytes += adds ? bytes : -bytes;
    holding->blocks += adds ? 1 : UINT64_MAX;
}

static void post_to_account(struct spool_account *account, const struct spool_device *device, uint64_t bytes,
                            enum ledger_change change, uint64_t time_ns) {
    struct spool_account_state *state = &account->state;
    /* Copying every share at each new peak would be quadratic; instead a share is saved when it next changes. */
    if (state->generation != device->peak.generation) {
        state->generation = device->peak.generation;
        state->at_peak = state->live;
    }
    if (!series_is_current(state->clock, time_ns)) {
        store_save(&recorder.store, account->floors, sizeof account->floors);
        state->clock = series_advance(state->clock, account->floors, SPOOL_FLOOR_BUCKETS, SERIES_LOWEST,
                                      state->live.bytes, time_ns);
    }
    move(&state->live, bytes, change != LEDGER_FREE);
    if (state->live.bytes < account->floors[state->clock.last])
        *store_edit(&recorder.store, &account->floors[state->clock.last]) = state->live.bytes;
    if (change == LEDGER_ALLOC) {
        state->allocs++;
        state->allocated_bytes += bytes;
    }
}

static void raise_to(uint64_t *highest, uint64_t level) {
    if (level > *highest)
        *store_edit(&recorder.store, highest) = level;
}

static void set_peak(struct spool_device *device, uint64_t time_ns) {
    struct spool_peak *peak = store_edit(&recorder.store, &device->peak);
    *peak = (struct spool_peak){device->state.live.bytes, time_ns, peak->generation + 1, device->state.reserved.bytes,
                                !recorder.logs};
}

static void set_reserved_peak(struct spool_device *device, uint64_t time_ns) {
    *store_edit(&recorder.store, &device->reserved_peak) =
        (struct spool_reserved_peak){device->state.reserved.bytes, time_ns};
}

static void follow_levels(struct spool_device *device, uint64_t time_ns) {
    uint64_t live = device->state.live.bytes, reserved = device->state.reserved.bytes;
    struct spool_outline *outline = &device->outline;
    uint32_t last = outline->clock.last;
    if (live < outline->lowest[last])
        *store_edit(&recorder.store, &outline->lowest[last]) = live;
    raise_to(&outline->highest[last], live);
    raise_to(&outline->reserved[last], reserved);
    /* A region often just equals the peak of its warm-up, whose stacks are unknown. */
    if (live > device->peak.bytes || (live == device->peak.bytes && device->peak.unrecorded && recorder.logs))
        set_peak(device, time_ns);
    if (reserved > device->reserved_peak.bytes)
        set_reserved_peak(device, time_ns);
    struct spool_header *header = recorder.store.header;
    if (header->open_range_count)
        raise_to(&header->open_ranges[header->open_range_count - 1].high_bytes, live);
}

static void follow_region(struct tracked_device *device, bool is_block, enum ledger_change change) {
    struct region_usage *region = &device->region;
    region->live_bytes = device->record->state.live.bytes;
    region->peak_bytes = GREATER(region->peak_bytes, region->live_bytes);
    region->peak_reserved_bytes = GREATER(region->peak_reserved_bytes, device->record->state.reserved.bytes);
    region->allocs += is_block && change == LEDGER_ALLOC;
    region->frees += is_block && change == LEDGER_FREE;
    region->frees -= is_block && change == LEDGER_UNDO_FREE && region->frees;
}

void ledger_post(const struct spool_entry *memory, enum ledger_change change, uint64_t time_ns, uint64_t driver_ns) {
    struct store *store = &recorder.store;
    struct tracked_device *tracked = &recorder.devices[memory->device];
    struct spool_device *device = tracked->record;
    if (!series_is_current(device->outline.clock, time_ns))
        spool_outline_advance(store_edit(store, &device->outline), &device->state, time_ns);

    struct spool_account *account = store_record(store, SPOOL_ACCOUNTS, memory->account);
    store_save(store, &account->state, sizeof account->state);
    struct spool_device_state *state = store_edit(store, &device->state);
    bool is_block = memory->kind == EVENT_ALLOC;
    if (is_block) {
        post_to_account(account, device, memory->size_bytes, change, time_ns);
        move(&state->live, memory->size_bytes, change != LEDGER_FREE);
        state->allocs += change == LEDGER_ALLOC;
        state->frees += (uint64_t)((change == LEDGER_FREE) - (change == LEDGER_UNDO_FREE));
    }
    if (!is_block || (memory->flags & MEMORY_PLAIN)) {
        move(&state->reserved, memory->size_bytes, change != LEDGER_FREE);
        account->state.driver_calls += change == LEDGER_ALLOC && !(memory->flags & MEMORY_SAMPLED);
        account->state.driver_ns += driver_ns;
    }
    follow_levels(device, time_ns);
    if (!settings.region_ended)
        follow_region(tracked, is_block, change);
}

void ledger_reset_peak(struct tracked_device *device, uint64_t time_ns) {
    set_peak(device->record, time_ns);
    set_reserved_peak(device->record, time_ns);
    if (!settings.region_ended) {
        device->region.peak_bytes = device->record->state.live.bytes;
        device->region.peak_reserved_bytes = device->record->state.reserved.bytes;
    }
}
