/* Allocations and frees: the table of what is live, and the ring of what happened. */
#include "capture/recorder/state.h"

/* A device's map gives a slot of the live table, plus one. When the spool has no room for a slot, it holds the size
 * and flags instead, under this bit, so that the totals stay exact. */
#define UNSTORED (UINT64_C(1) << 63)
enum { SIZE_BITS = 56 };
#define SIZE_MASK ((UINT64_C(1) << SIZE_BITS) - 1)

/* Where the segments that stand for sampled pools are said to lie: above any real address. */
#define SAMPLED_BASE (UINT64_C(0xf) << 60)
enum { SAMPLED_POOL_BITS = 48 };

static struct map *map_for(struct tracked_device *device, bool is_segment) {
    return is_segment ? &device->segments : &device->blocks;
}

static uint64_t store_live(const struct spool_entry *memory) {
    struct store *store = &recorder.store;
    uint64_t place = recorder.vacant_live;
    struct spool_entry *slot;
    if (place) {
        slot = store_record(store, SPOOL_LIVE, place - 1);
        recorder.vacant_live = store_edit(store, slot)->account;
    } else {
        slot = store_append(store, SPOOL_LIVE);
        place = store_count(store, SPOOL_LIVE);
    }
    if (!slot) {
        recorder_lose(LOST_BLOCK_DETAIL, 1);
        return UNSTORED | (uint64_t)memory->flags << SIZE_BITS | memory->size_bytes;
    }
    *slot = *memory;
    return place;
}

static struct spool_entry take_live(const struct tracked_device *device, uint64_t place, bool is_segment,
                                    uint64_t address) {
    if (place & UNSTORED)
        return (struct spool_entry){.address = address,
                                    .size_bytes = place & SIZE_MASK,
                                    .account = device->unknown_account,
                                    .device = device->slot,
                                    .kind = is_segment ? EVENT_SEGMENT_ALLOC : EVENT_ALLOC,
                                    .flags = (uint8_t)((place & ~UNSTORED) >> SIZE_BITS)};
    struct spool_entry *slot = store_record(&recorder.store, SPOOL_LIVE, place - 1),
                       memory = *store_edit(&recorder.store, slot);
    slot->kind = SPOOL_VACANT;
    slot->account = recorder.vacant_live;
    recorder.vacant_live = (uint32_t)place;
    return memory;
}

/* False if the memory is counted in the totals only, or not at all. */
static bool make_live(struct tracked_device *device, struct spool_entry *memory, enum ledger_change change,
                      uint64_t time_ns, uint64_t driver_ns) {
    bool is_segment = memory->kind != EVENT_ALLOC;
    uint64_t place = store_live(memory);
    if (!map_try_put(map_for(device, is_segment), memory->address, place)) {
        take_live(device, place, is_segment, memory->address);
        recorder_lose(LOST_EVENTS, 1);
        return false;
    }
    if (place & UNSTORED)
        memory->account = device->unknown_account;
    ledger_post(memory, change, time_ns, driver_ns);
    return !(place & UNSTORED);
}

/* While recording is stopped, a second ring keeps just enough for the recorded part of the timeline to stay true:
 * changes to segments, and the frees of blocks that it shows. Gives the ring, or SPOOL_TABLES for none. */
static enum spool_table_id log_event(const struct spool_entry *event) {
    enum spool_table_id ring = recorder.logs ? SPOOL_ENTRIES : SPOOL_PAUSED_ENTRIES;
    uint64_t paused_ns = recorder.store.header->paused_ns;
    if (!recorder.logs && (!recorder.has_logged || event->kind == EVENT_ALLOC ||
                           (event->kind == EVENT_FREE && event->born_ns > paused_ns)))
        return SPOOL_TABLES;
    struct spool_entry *record =
        ring == SPOOL_ENTRIES ? store_push(&recorder.store, SPOOL_ENTRIES) : store_push(&recorder.store, ring);
    if (!record)
        return SPOOL_TABLES;
    *record = *event;
    return ring;
}

static struct spool_entry describe(const struct visit *visit, struct tracked_device *device,
                                   const struct allocation *allocation, spool_ref pool) {
    spool_ref stack = stacks_intern(visit);
    uint32_t account = ledger_account_for(device, stack);
    if (account == device->unknown_account)
        stack = 0;
    return (struct spool_entry){
        .time_ns = visit->time_ns,
        .born_ns = visit->time_ns,
        .address = allocation->address,
        .size_bytes = allocation->size_bytes,
        .stream = allocation->stream,
        .stack = stack,
        .born_stack = stack,
        .pool = pool,
        .account = account,
        .thread = this_thread.id,
        .kind = allocation->role == ROLE_SEGMENT ? EVENT_SEGMENT_ALLOC : EVENT_ALLOC,
        .device = device->slot,
        .flags = (uint8_t)(allocation->flags | (allocation->role == ROLE_PLAIN ? MEMORY_PLAIN : 0)),
        .unlogged = !recorder.logs,
    };
}

bool blocks_remove(struct visit *visit, struct tracked_device *device, bool is_segment,
                   const struct allocation *allocation, struct free_receipt *receipt) {
    if (is_segment && recorder.pool_segment_count)
        pools_forget(visit, device, allocation->address);
    uint64_t place = map_take(map_for(device, is_segment), allocation->address);
    if (!place)
        return false;
    struct spool_entry memory = take_live(device, place, is_segment, allocation->address), event = memory;
    ledger_post(&memory, LEDGER_FREE, visit->time_ns, 0);
    event.kind = is_segment ? EVENT_SEGMENT_FREE : EVENT_FREE;
    event.time_ns = visit->time_ns;
    event.stack = stacks_intern(visit);
    event.thread = this_thread.id;
    enum spool_table_id ring = place & UNSTORED ? SPOOL_TABLES : log_event(&event);
    if (receipt)
        *receipt = (struct free_receipt){true, memory,
                                         ring == SPOOL_TABLES ? 0 : store_count(&recorder.store, ring) - 1, ring};
    return true;
}

void blocks_add(struct visit *visit, struct tracked_device *device, const struct allocation *allocation,
                spool_ref pool) {
    bool is_segment = allocation->role == ROLE_SEGMENT;
    if (allocation->size_bytes > SIZE_MASK) {
        recorder_lose(LOST_EVENTS, 1);
        return;
    }
    if (map_get(map_for(device, is_segment), allocation->address)) {
        blocks_remove(visit, device, is_segment, allocation, NULL);
        recorder_lose(LOST_MISSED_FREES, 1);
        recorder_next_event(visit);
    }
    struct spool_entry memory = describe(visit, device, allocation, pool);
    if (make_live(device, &memory, LEDGER_ALLOC, visit->time_ns, allocation->driver_ns))
        log_event(&memory);
}

void recorder_alloc(const struct allocation *allocation) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_STACK | VISIT_OPENS))
        return;
    struct tracked_device *device = devices_get(allocation->device);
    if (device && allocation->role == ROLE_PLAIN && this_thread.grows_pool) {
        struct allocation segment = *allocation;
        segment.role = ROLE_SEGMENT;
        spool_ref pool = store_text(&recorder.store, this_thread.workspace->growing_pool);
        blocks_add(&visit, device, &segment, pool);
        pools_declare(device, &segment, pool);
        this_thread.workspace->grown_address = segment.address;
    } else if (device) {
        blocks_add(&visit, device, allocation, store_text(&recorder.store, allocation->pool));
    }
    recorder_leave(&visit);
}

void recorder_free(const struct allocation *allocation, struct free_receipt *receipt) {
    if (receipt)
        receipt->found = false;
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_STACK))
        return;
    struct tracked_device *device = devices_find(allocation->device);
    bool is_segment = allocation->role == ROLE_SEGMENT;
    /* What the driver frees may have become a pool's segment, whose first block then has the same address. */
    if (device && allocation->role == ROLE_PLAIN)
        is_segment = map_get(&device->segments, allocation->address);
    if (!device || !blocks_remove(&visit, device, is_segment, allocation, receipt))
        recorder_lose(LOST_UNKNOWN_FREES, 1);
    recorder_leave(&visit);
}

static void undo_free(const struct visit *visit, const struct free_receipt *receipt) {
    struct store *store = &recorder.store;
    struct spool_entry memory = receipt->entry;
    struct tracked_device *device = &recorder.devices[memory.device];
    if (map_get(map_for(device, memory.kind != EVENT_ALLOC), memory.address))
        return; /* handed out again, so it was freed after all */
    make_live(device, &memory, LEDGER_UNDO_FREE, visit->time_ns, 0);
    if (receipt->ring == SPOOL_TABLES)
        return;
    const struct spool_table *ring = &store->header->tables[receipt->ring];
    if (ring->state.count - receipt->position <= ring->limit) {
        struct spool_entry *event = store_record(store, receipt->ring, receipt->position % (ring->limit + 1));
        store_edit(store, event)->kind = SPOOL_VACANT;
    }
}

void recorder_free_returned(const struct free_receipt *receipt, bool succeeded, uint64_t driver_ns) {
    /* Below this, the time says nothing about churn and is not worth a second turn at the lock. */
    enum { NOTABLE_NS = 500 };
    struct visit visit;
    if (!receipt->found || (succeeded && driver_ns < NOTABLE_NS) || !recorder_enter(&visit, 0))
        return;
    struct spool_account *account = store_record(&recorder.store, SPOOL_ACCOUNTS, receipt->entry.account);
    *store_edit(&recorder.store, &account->state.driver_ns) += driver_ns;
    if (!succeeded)
        undo_free(&visit, receipt);
    recorder_leave(&visit);
}

/* The pool is one live segment that changes size; the ring gets the piece that came or went. */
static void resize_pool(struct visit *visit, struct tracked_device *device, spool_ref pool, uint64_t size_bytes) {
    uint64_t key = (uint64_t)device->slot << 32 | pool, number = map_get(&recorder.sampled_pools, key);
    if (!number &&
        (!size_bytes || !map_try_put(&recorder.sampled_pools, key, number = recorder.sampled_pools.count + 1)))
        return;
    struct allocation whole = {.role = ROLE_SEGMENT,
                               .flags = MEMORY_SAMPLED | MEMORY_MAPPED,
                               .address = SAMPLED_BASE + (number << SAMPLED_POOL_BITS),
                               .size_bytes = size_bytes};
    uint64_t place = map_get(&device->segments, whole.address);
    if (!place)
        blocks_add(visit, device, &whole, pool);
    if (!place || (place & UNSTORED))
        return;
    struct spool_entry *live = store_record(&recorder.store, SPOOL_LIVE, place - 1);
    if (live->size_bytes == size_bytes)
        return;
    bool grows = size_bytes > live->size_bytes;
    whole.address += grows ? live->size_bytes : size_bytes;
    whole.size_bytes = grows ? size_bytes - live->size_bytes : live->size_bytes - size_bytes;
    struct spool_entry piece = describe(visit, device, &whole, pool);
    *store_edit(&recorder.store, &live->size_bytes) = size_bytes;
    ledger_post(&piece, grows ? LEDGER_ALLOC : LEDGER_FREE, visit->time_ns, 0);
    device->record->state.reserved.blocks += grows ? UINT64_MAX : 1;
    piece.kind = grows ? EVENT_SEGMENT_ALLOC : EVENT_SEGMENT_FREE;
    log_event(&piece);
    if (!size_bytes) {
        struct spool_entry empty = take_live(device, map_take(&device->segments, live->address), true, 0);
        ledger_post(&empty, LEDGER_FREE, visit->time_ns, 0);
    }
}

void recorder_pool_size(struct device_key key, const char *pool, uint64_t size_bytes) {
    struct visit visit;
    if (size_bytes >> SAMPLED_POOL_BITS || !recorder_enter(&visit, VISIT_STACK | VISIT_OPENS))
        return;
    struct tracked_device *device = devices_get(key);
    if (device)
        resize_pool(&visit, device, store_text(&recorder.store, pool), size_bytes);
    recorder_leave(&visit);
}
