#include "capture/recorder/tables/ledger.h"

#include "base/numbers.h"
#include "capture/recorder/tables/climbs.h"
#include "capture/recorder/tables/stacks.h"
#include "capture/recorder/tables/twins.h"
#include "capture/recorder/tables/waits.h"
#include "capture/recorder/tables/windows.h"

/* Where a device's figures are kept: in its record and accounts, or in their twins. */
struct books {
    struct spool_device *device;
    enum spool_table_id accounts;
    uint64_t start_ns; /* its outline counts time from here */
};

static bool regions_are_frozen;

static struct books books_of_run(const struct tracked_device *device) {
    return (struct books){device->record, SPOOL_ACCOUNTS, 0};
}

static struct books books_of_region(const struct store *store, const struct tracked_device *device) {
    return (struct books){twin_device(store, device->slot), SPOOL_TWIN_ACCOUNTS, twins_start_ns(store)};
}

/* The first account of each line, by the line's key and the device. */
static struct map first_accounts;

/* One line reaches the allocator by different paths as Python specializes it, and as operators are watched or not. Its
 * blocks pile up together, so all its stacks share the climb of the first. */
static uint32_t find_climber(const struct store *store, const struct tracked_device *device, spool_ref stack,
                             uint32_t index) {
    uint64_t line = stacks_line_key(store, stack);
    if (!line)
        return 0;
    uint64_t key = hash_step(line, device->slot);
    uint32_t first = (uint32_t)map_get(&first_accounts, key);
    if (!first)
        map_try_put(&first_accounts, key, index);
    return first;
}

void ledger_reset(void) {
    first_accounts = (struct map){0};
}

bool ledger_open_account(struct store *store, const struct tracked_device *device, spool_ref stack, uint32_t *index) {
    struct spool_account *account = store_append(store, SPOOL_ACCOUNTS);
    if (!account)
        return false;
    *account = (struct spool_account){.stack = stack, .device = device->slot};
    *index = (uint32_t)store_count(store, SPOOL_ACCOUNTS) - 1;
    account->climber = find_climber(store, device, stack, *index);
    twins_follow(store, SPOOL_ACCOUNTS);
    return true;
}

uint32_t ledger_account_of_event(const struct transaction *transaction, const struct tracked_device *device,
                                 spool_ref stack) {
    struct store *store = transaction->store;
    struct stack_guess *guess = transaction->stack.guess;
    if (!guess)
        return ledger_account_for(store, device, stack);
    const struct spool_account *last = guess->account;
    if (last && last->stack == stack && last->device == device->slot)
        return guess->account_index;
    return ledger_account_for(store, device, stack);
}

NOT_INLINED uint32_t ledger_account_for(struct store *store, const struct tracked_device *device, spool_ref ref) {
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

static inline void post_to_account(const struct transaction *transaction, struct spool_account *account,
                                   struct books books, const struct spool_entry *block, enum ledger_change change) {
    const struct spool_device *device = books.device;
    struct spool_account_state *state = &account->state;
    /* Copying every share at each new peak would be quadratic; instead a share is saved when it next changes. */
    if (state->generation != device->peak.generation) {
        state->generation = device->peak.generation;
        state->at_peak = state->live;
    }
    apply(&state->live, block->size_bytes, change);
    struct spool_account *climber = account;
    if (account->climber) {
        climber = store_record(transaction->store, books.accounts, account->climber);
        apply(store_edit(transaction->store, &climber->climb.joined), block->size_bytes, change);
    }
    if (change == LEDGER_FREE)
        climbs_follow_fall(transaction, climber);
    else
        climbs_follow_rise(transaction, climber, device, block);
    if (change == LEDGER_ALLOC) {
        state->allocs++;
        state->allocated_bytes += block->size_bytes;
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

static NOT_INLINED void advance_outline(struct store *store, struct spool_device *device, uint64_t time_ns) {
    struct spool_outline *outline = &device->outline;
    uint64_t last = time_ns >> outline->clock.shift;
    if (last < SPOOL_OUTLINE_BUCKETS) {
        /* No buckets are merged, so only the new ones change. */
        size_t first = outline->clock.last + 1;
        size_t size = (last + 1 - first) * sizeof *outline->lowest;
        store_save(store, &outline->clock, sizeof outline->clock);
        store_save(store, &outline->lowest[first], size);
        store_save(store, &outline->highest[first], size);
        store_save(store, &outline->reserved[first], size);
    } else {
        store_save(store, outline, sizeof *outline);
    }
    spool_outline_advance(outline, &device->state, time_ns);
}

static inline void follow_levels(struct store *store, struct spool_device *device, uint64_t time_ns) {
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
    else if (state->frees) /* the free may have come just before a twin began */
        state->frees--;
}

/* Inlined, so that the run's books, which every event is posted to, get a copy in which their table is a constant. */
static inline __attribute__((always_inline)) void post_to_books(const struct transaction *transaction,
                                                                struct books books, struct spool_account *account,
                                                                const struct spool_entry *memory,
                                                                enum ledger_change change, uint64_t driver_ns) {
    struct store *store = transaction->store;
    uint64_t time_ns = transaction->time_ns - books.start_ns;
    struct spool_device *record = books.device;
    if (!series_is_current(record->outline.clock, time_ns))
        advance_outline(store, record, time_ns);

    store_save(store, &account->state, sizeof account->state);
    struct spool_device_state *state = store_edit(store, &record->state);
    bool is_block = memory->kind == EVENT_ALLOC;
    if (is_block) {
        post_to_account(transaction, account, books, memory, change);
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
    follow_levels(store, record, transaction->time_ns);
    if (store->header->phase.phase != JOB_BETWEEN_PHASES && change == LEDGER_ALLOC)
        raise_to(store, &record->phase_peaks[store->header->phase.phase], state->live.bytes);
}

static NOT_INLINED void post_to_region(const struct transaction *transaction, const struct tracked_device *device,
                                       struct spool_entry memory, enum ledger_change change, uint64_t driver_ns) {
    struct store *store = transaction->store;
    post_to_books(transaction, books_of_region(store, device), twin_account(store, memory.account), &memory, change,
                  driver_ns);
}

/* This outlasts the ring, and tells whether the step that failed had a larger input than all before it. */
static void follow_largest(const struct transaction *transaction, struct spool_account *account,
                           const struct spool_entry *block) {
    struct store *store = transaction->store;
    uint64_t bytes = block->has_asked_size ? block->asked_bytes : block->size_bytes;
    if (bytes <= account->largest.bytes)
        return;
    uint64_t phase_ns = store->header->phase.time_ns;
    struct spool_largest *largest = store_edit(store, &account->largest);
    if (!phase_ns || largest->time_ns < phase_ns)
        largest->earlier_bytes = largest->bytes;
    largest->bytes = bytes;
    largest->time_ns = transaction->time_ns;
}

void ledger_post(const struct transaction *transaction, struct tracked_device *device, const struct spool_entry *memory,
                 enum ledger_change change, uint64_t driver_ns) {
    struct store *store = transaction->store;
    struct spool_account *account = store_record(store, SPOOL_ACCOUNTS, memory->account);
    struct stack_guess *guess = transaction->stack.guess;
    if (guess) {
        guess->account = account;
        guess->account_index = memory->account;
    }
    post_to_books(transaction, books_of_run(device), account, memory, change, driver_ns);
    if (__builtin_expect(twins_start_ns(store) != 0, 0))
        post_to_region(transaction, device, *memory, change, driver_ns);
    if (memory->kind == EVENT_ALLOC && change == LEDGER_ALLOC)
        follow_largest(transaction, account, memory);
    follow_newest_range(store, device);
    if (!regions_are_frozen)
        follow_region(device, memory->kind == EVENT_ALLOC, change);
}

static void move_allocation(struct spool_account_state *from, struct spool_account_state *to,
                            const struct spool_entry *block) {
    from->allocs--;
    from->allocated_bytes -= block->size_bytes;
    to->allocs++;
    to->allocated_bytes += block->size_bytes;
    /* The time of a single call is not kept, so it takes the mean along. */
    if ((block->flags & MEMORY_PLAIN) && from->driver_calls) {
        uint64_t mean_ns = from->driver_ns / from->driver_calls;
        from->driver_calls--;
        from->driver_ns -= mean_ns;
        to->driver_calls++;
        to->driver_ns += mean_ns;
    }
}

static void move_in_books(const struct transaction *transaction, struct books books, const struct spool_entry *block,
                          uint32_t to_account) {
    struct store *store = transaction->store;
    struct spool_account *from = store_record(store, books.accounts, block->account);
    struct spool_account *to = store_record(store, books.accounts, to_account);
    store_save(store, &from->state, sizeof from->state);
    store_save(store, &to->state, sizeof to->state);
    post_to_account(transaction, from, books, block, LEDGER_FREE);
    post_to_account(transaction, to, books, block, LEDGER_UNDO_FREE);
    if (block->born_ns <= books.device->peak.time_ns) {
        apply(&from->state.at_peak, block->size_bytes, LEDGER_FREE);
        apply(&to->state.at_peak, block->size_bytes, LEDGER_ALLOC);
    }
    if (block->born_ns >= books.start_ns)
        move_allocation(&from->state, &to->state, block);
}

void ledger_move(const struct transaction *transaction, const struct tracked_device *device,
                 const struct spool_entry *block, uint32_t to_account) {
    move_in_books(transaction, books_of_run(device), block, to_account);
    if (twins_start_ns(transaction->store))
        move_in_books(transaction, books_of_region(transaction->store, device), block, to_account);
}

void ledger_add_driver_time(struct store *store, uint32_t account, uint64_t driver_ns) {
    struct spool_account *record = store_record(store, SPOOL_ACCOUNTS, account);
    *store_edit(store, &record->state.driver_ns) += driver_ns;
    if (twins_start_ns(store))
        *store_edit(store, &twin_account(store, account)->state.driver_ns) += driver_ns;
}

static void reset_peaks(const struct transaction *transaction, struct spool_device *device) {
    set_peak(transaction->store, device, transaction->time_ns);
    set_reserved_peak(transaction->store, device, transaction->time_ns);
    store_save(transaction->store, device->phase_peaks, sizeof device->phase_peaks);
    memset(device->phase_peaks, 0, sizeof device->phase_peaks);
}

void ledger_reset_peak(const struct transaction *transaction, struct tracked_device *device) {
    reset_peaks(transaction, device->record);
    if (device->has_waits)
        waits_reset_peak(transaction->store, device);
    if (twins_start_ns(transaction->store))
        reset_peaks(transaction, twin_device(transaction->store, device->slot));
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
