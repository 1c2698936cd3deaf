#include "capture/recorder/tables/blocks.h"

#include "capture/recorder/tables/habits.h"
#include "capture/recorder/tables/ledger.h"
#include "capture/recorder/tables/pools.h"
#include "capture/recorder/tables/refills.h"
#include "capture/recorder/tables/stacks.h"
#include "capture/recorder/tables/tensors.h"
#include "capture/recorder/tables/waits.h"
#include "capture/recorder/tables/windows.h"
#include "capture/recorder/thread.h"

/* A device's map gives a `place`, which is a live_place. When the spool has no room for a slot, the place
 * holds the size and flags instead, under this bit, so that the totals stay exact. */
#define UNSTORED (UINT64_C(1) << 63)
enum { SIZE_BITS = 56 };
#define SIZE_MASK ((UINT64_C(1) << SIZE_BITS) - 1)

/* Where the segments that stand for sampled pools are said to lie: above any real address. */
#define SAMPLED_BASE (UINT64_C(0xf) << 60)

#define NO_RING SPOOL_TABLES

/* A device's slot and a pool's name -> a number from 1. */
static struct map sampled_pools;
/* The hash of a spool_source -> its spool_ref. */
static struct map sources;

static struct map *map_for(struct tracked_device *device, bool is_segment) {
    return is_segment ? &device->segments : &device->blocks;
}

static uint64_t put_live(struct store *store, const struct spool_entry *memory) {
    live_place place = live_add(store, memory);
    if (place)
        return place;
    store_lose(store, LOST_BLOCK_DETAIL, 1);
    return UNSTORED | (uint64_t)memory->flags << SIZE_BITS | memory->size_bytes;
}

static RARE void describe_unstored(struct spool_entry *memory, const struct tracked_device *device, uint64_t place,
                                   bool is_segment, uint64_t address) {
    *memory = (struct spool_entry){.address = address,
                                   .size_bytes = place & SIZE_MASK,
                                   .account = device->unknown_account,
                                   .device = device->slot,
                                   .kind = is_segment ? EVENT_SEGMENT_ALLOC : EVENT_ALLOC,
                                   .flags = (uint8_t)((place & ~UNSTORED) >> SIZE_BITS)};
}

static inline struct spool_entry take_live(const struct transaction *transaction, struct tracked_device *device,
                                           uint64_t place, bool is_segment, uint64_t address) {
    struct spool_entry memory;
    if (place & UNSTORED)
        describe_unstored(&memory, device, place, is_segment, address);
    else
        live_end(transaction, device, (live_place)place, &memory);
    return memory;
}

/* 0 if the memory is counted in the totals only, or not at all. */
static live_place make_live(const struct transaction *transaction, struct tracked_device *device,
                            struct spool_entry *memory, enum ledger_change change, uint64_t driver_ns) {
    struct store *store = transaction->store;
    bool is_segment = memory->kind != EVENT_ALLOC;
    uint64_t place = put_live(store, memory);
    if (!map_try_put(map_for(device, is_segment), memory->address, place)) {
        take_live(transaction, device, place, is_segment, memory->address);
        store_lose(store, LOST_EVENTS, 1);
        return 0;
    }
    if (place & UNSTORED)
        memory->account = device->unknown_account;
    ledger_post(transaction, device, memory, change, driver_ns);
    return place & UNSTORED ? 0 : (live_place)place;
}

/* While recording is stopped, a second ring keeps just enough for the recorded part of the timeline to stay true:
 * changes to segments, and the frees of blocks that it shows. */
static bool matters_while_paused(const struct store *store, const struct spool_entry *event) {
    if (!gates.has_logged || event->kind == EVENT_ALLOC)
        return false;
    return event->kind != EVENT_FREE || event->born_ns <= store->header->paused_ns;
}

/* Gives the ring that it went to, or NO_RING. */
static enum spool_table_id log_event(struct store *store, const struct spool_entry *event) {
    /* A push for each ring, since it is much shorter when its ring is a constant. */
    struct spool_entry *record = NULL;
    if (gates.logs)
        record = store_push(store, SPOOL_ENTRIES);
    else if (matters_while_paused(store, event))
        record = store_push(store, SPOOL_PAUSED_ENTRIES);
    if (!record)
        return NO_RING;
    entry_copy_by_members(record, event);
    return gates.logs ? SPOOL_ENTRIES : SPOOL_PAUSED_ENTRIES;
}

static struct spool_entry describe(const struct transaction *transaction, struct tracked_device *device,
                                   const struct allocation *allocation, spool_ref pool) {
    spool_ref stack = stacks_intern(transaction);
    uint32_t account = ledger_account_of_event(transaction, device, stack);
    if (account == device->unknown_account)
        stack = 0;
    return (struct spool_entry){
        .time_ns = transaction->time_ns,
        .born_ns = transaction->time_ns,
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
        .unlogged = !gates.logs,
    };
}

/* Inlined, so that blocks and segments each get a copy with no tests of `is_segment`. */
static inline __attribute__((always_inline)) bool remove_live(const struct transaction *transaction,
                                                              struct tracked_device *device, bool is_segment,
                                                              uint64_t address, struct free_receipt *receipt) {
    struct store *store = transaction->store;
    uint64_t place = map_take(map_for(device, is_segment), address);
    if (!place)
        return false;
    if (device->has_waits && !(place & UNSTORED))
        waits_end(store, device, live_at(store, (live_place)place));
    struct spool_entry memory = take_live(transaction, device, place, is_segment, address);
    struct spool_entry event = memory;
    ledger_post(transaction, device, &memory, LEDGER_FREE, 0);
    event.kind = is_segment ? EVENT_SEGMENT_FREE : EVENT_FREE;
    event.time_ns = transaction->time_ns;
    event.stack = stacks_intern(transaction);
    event.thread = this_thread.id;
    if (is_segment)
        refills_segment_given_back(store, device, &event);
    enum spool_table_id ring = place & UNSTORED ? NO_RING : log_event(store, &event);
    struct spool_tensor *tensor = place & UNSTORED ? NULL : tensors_find(store, (live_place)place);
    if (tensor) {
        habits_note_free(store, tensor, memory.account);
        tensors_end(store, tensor, ring != NO_RING);
    }
    if (receipt) {
        uint64_t position = ring == NO_RING ? 0 : store_count(store, ring) - 1;
        *receipt = (struct free_receipt){.found = true,
                                         .entry = memory,
                                         .place = place & UNSTORED ? 0 : (live_place)place,
                                         .position = position,
                                         .ring = ring};
    }
    return true;
}

struct spool_entry *blocks_find(const struct store *store, const struct tracked_device *device, uint64_t address) {
    uint64_t place = map_get(&device->blocks, address);
    return place && !(place & UNSTORED) ? live_at(store, (live_place)place) : NULL;
}

live_place blocks_newest_at(const struct store *store, uint64_t address) {
    live_place newest = 0;
    for (uint32_t slot = 0; slot < devices_count(); slot++) {
        uint64_t place = map_get(&devices_at(slot)->blocks, address);
        if (!place || (place & UNSTORED))
            continue;
        if (!newest || live_at(store, (live_place)place)->born_ns > live_at(store, newest)->born_ns)
            newest = (live_place)place;
    }
    return newest;
}

bool blocks_remove(const struct transaction *transaction, struct tracked_device *device, uint64_t address,
                   struct free_receipt *receipt) {
    return remove_live(transaction, device, false, address, receipt);
}

NOT_INLINED bool blocks_remove_segment(struct transaction *transaction, struct tracked_device *device, uint64_t address,
                                       struct free_receipt *receipt) {
    struct pool_segment declared = pools_segment_starting_at(device, address);
    if (declared.device) {
        uint64_t block_address;
        while (pools_take_block(&declared, &block_address)) {
            blocks_remove(transaction, declared.device, block_address, NULL);
            transaction_next(transaction);
        }
        pools_remove(&declared);
    }
    return remove_live(transaction, device, true, address, receipt);
}

void blocks_remove_segments_of(struct transaction *transaction, spool_ref pool) {
    for (uint64_t i = 0; i < store_count(transaction->store, SPOOL_LIVE); i++) {
        const struct spool_entry *segment = store_record(transaction->store, SPOOL_LIVE, i);
        if (segment->kind == EVENT_SEGMENT_ALLOC && segment->pool == pool) {
            blocks_remove_segment(transaction, devices_at(segment->device), segment->address, NULL);
            transaction_next(transaction);
        }
    }
}

/* 0 if there is no room. */
static spool_ref intern_source(struct store *store, struct spool_source source) {
    uint64_t key = hash_step(hash_step(1, source.stream), source.pool);
    for (uint64_t found; (found = map_get(&sources, key)); key++)
        if (memcmp(store_heap(store, (spool_ref)found), &source, sizeof source) == 0)
            return (spool_ref)found;
    spool_ref ref = store_allocate(store, sizeof source);
    if (ref) {
        *(struct spool_source *)store_heap(store, ref) = source;
        map_try_put(&sources, key, ref);
    }
    return ref;
}

static void add_asked_size(struct store *store, struct spool_entry *block, uint64_t asked_bytes) {
    spool_ref source = intern_source(store, (struct spool_source){.stream = block->stream, .pool = block->pool});
    if (!source)
        return;
    block->has_asked_size = true;
    block->asked_bytes = asked_bytes;
    block->source = source;
}

static RARE void make_up_for_missed_free(struct transaction *transaction, struct tracked_device *device,
                                         bool is_segment, uint64_t address) {
    if (is_segment)
        blocks_remove_segment(transaction, device, address, NULL);
    else
        blocks_remove(transaction, device, address, NULL);
    store_lose(transaction->store, LOST_MISSED_FREES, 1);
    transaction_next(transaction);
}

void blocks_add(struct transaction *transaction, struct tracked_device *device, const struct allocation *allocation,
                spool_ref pool) {
    bool is_segment = allocation->role == ROLE_SEGMENT;
    if (allocation->size_bytes > SIZE_MASK) {
        store_lose(transaction->store, LOST_EVENTS, 1);
        return;
    }
    if (map_get(map_for(device, is_segment), allocation->address))
        make_up_for_missed_free(transaction, device, is_segment, allocation->address);
    struct spool_entry memory = describe(transaction, device, allocation, pool);
    if (allocation->asked_bytes && allocation->asked_bytes < allocation->size_bytes)
        add_asked_size(transaction->store, &memory, allocation->asked_bytes);
    if (is_segment)
        refills_segment_taken(transaction->store, device);
    memory.is_of_pass = allocation->tensor && allocation->tensor->phase != JOB_BETWEEN_PHASES;
    live_place place = make_live(transaction, device, &memory, LEDGER_ALLOC, allocation->driver_ns);
    if (!place)
        return;
    log_event(transaction->store, &memory);
    if (device->has_waits && !is_segment)
        waits_follow_allocation(transaction->store, device);
    if (allocation->tensor)
        tensors_add(transaction->store, place, allocation->tensor);
}

static void keep_remains(const struct transaction *transaction, struct tracked_device *device,
                         struct spool_entry segment, uint64_t start, uint64_t end) {
    if (start == end)
        return;
    segment.address = start;
    segment.size_bytes = end - start;
    segment.born_ns = transaction->time_ns;
    map_try_put(&device->segments, start, put_live(transaction->store, &segment));
    device->record->state.reserved.blocks++;
}

void blocks_cut_segment(const struct transaction *transaction, struct tracked_device *device, uint64_t segment_address,
                        uint64_t address, uint64_t size_bytes) {
    uint64_t place = map_take(&device->segments, segment_address);
    if (!place)
        return;
    struct spool_entry whole = take_live(transaction, device, place, true, segment_address);
    struct spool_entry piece = whole;
    piece.address = address;
    piece.size_bytes = size_bytes;
    /* This comes first, since it saves the counters that the remains change. */
    ledger_post(transaction, device, &piece, LEDGER_FREE, 0);
    keep_remains(transaction, device, whole, segment_address, address);
    keep_remains(transaction, device, whole, address + size_bytes, segment_address + whole.size_bytes);
    piece.kind = EVENT_SEGMENT_FREE;
    piece.time_ns = transaction->time_ns;
    piece.stack = stacks_intern(transaction);
    piece.thread = this_thread.id;
    refills_segment_given_back(transaction->store, device, &piece);
    if (!(place & UNSTORED))
        log_event(transaction->store, &piece);
}

NOT_INLINED void blocks_mark_freed_late(const struct transaction *transaction, const struct tracked_device *device,
                                        uint64_t address) {
    struct spool_entry *block = gates.logs ? blocks_find(transaction->store, device, address) : NULL;
    if (block)
        store_edit(transaction->store, block)->flags |= MEMORY_FREED_LATE;
}

void blocks_log_late_free(const struct transaction *transaction, const struct tracked_device *device,
                          const struct allocation *block, spool_ref pool) {
    if (gates.logs)
        log_event(transaction->store, &(struct spool_entry){.time_ns = transaction->time_ns,
                                                            .address = block->address,
                                                            .size_bytes = block->size_bytes,
                                                            .stream = block->stream,
                                                            .pool = pool,
                                                            .kind = SPOOL_LATE_FREE,
                                                            .device = device->slot});
}

void blocks_undo_free(const struct transaction *transaction, const struct free_receipt *receipt) {
    struct store *store = transaction->store;
    struct spool_entry memory = receipt->entry;
    struct tracked_device *device = devices_at(memory.device);
    if (map_get(map_for(device, memory.kind != EVENT_ALLOC), memory.address))
        return; /* handed out again, so it was freed after all */
    if (receipt->place)
        live_forget_end(store, receipt->place, &memory);
    make_live(transaction, device, &memory, LEDGER_UNDO_FREE, 0);
    if (receipt->ring == NO_RING)
        return;
    const struct spool_table *ring = &store->header->tables[receipt->ring];
    bool is_still_in_ring = ring->state.count - receipt->position <= ring->limit;
    if (is_still_in_ring) {
        struct spool_entry *event = store_record(store, receipt->ring, receipt->position % (ring->limit + 1));
        store_edit(store, event)->kind = SPOOL_VACANT;
    }
}

/* The made-up address of the segment that stands for a sampled pool. 0 if it has none, and is not to get one. */
static uint64_t sampled_pool_address(const struct tracked_device *device, spool_ref pool, bool may_add) {
    uint64_t key = (uint64_t)device->slot << 32 | pool;
    uint64_t number = map_get(&sampled_pools, key);
    if (!number) {
        number = sampled_pools.count + 1;
        if (!may_add || !map_try_put(&sampled_pools, key, number))
            return 0;
    }
    return SAMPLED_BASE + number * SAMPLED_POOL_LIMIT_BYTES;
}

/* The live segment gives way to one of the size of `whole`, and the ring gets the piece that came or went. */
static void resize_segment(const struct transaction *transaction, struct tracked_device *device, uint64_t place,
                           const struct allocation *whole, spool_ref pool) {
    struct spool_entry live = take_live(transaction, device, place, true, whole->address);
    struct allocation change = *whole;
    change.address += LESSER(whole->size_bytes, live.size_bytes);
    change.size_bytes = GREATER(whole->size_bytes, live.size_bytes) - LESSER(whole->size_bytes, live.size_bytes);
    bool grows = whole->size_bytes > live.size_bytes;
    struct spool_entry piece = describe(transaction, device, &change, pool);
    live.size_bytes = whole->size_bytes;
    live.born_ns = transaction->time_ns;
    map_try_put(&device->segments, whole->address, put_live(transaction->store, &live));
    /* The ledger counts the piece as a segment of its own, which it is not. */
    if (grows) {
        ledger_post(transaction, device, &piece, LEDGER_ALLOC, 0);
        device->record->state.reserved.blocks--;
    } else {
        ledger_post(transaction, device, &piece, LEDGER_FREE, 0);
        device->record->state.reserved.blocks++;
        piece.kind = EVENT_SEGMENT_FREE;
    }
    log_event(transaction->store, &piece);
}

void blocks_resize_pool(struct transaction *transaction, struct tracked_device *device, spool_ref pool,
                        uint64_t size_bytes) {
    struct allocation whole = {.role = ROLE_SEGMENT,
                               .flags = MEMORY_SAMPLED | MEMORY_MAPPED,
                               .address = sampled_pool_address(device, pool, size_bytes > 0),
                               .size_bytes = size_bytes};
    if (!whole.address)
        return;
    uint64_t place = map_get(&device->segments, whole.address);
    if (!place) {
        blocks_add(transaction, device, &whole, pool);
        return;
    }
    if ((place & UNSTORED) || live_at(transaction->store, (live_place)place)->size_bytes == size_bytes)
        return;
    resize_segment(transaction, device, place, &whole, pool);
    if (!size_bytes) {
        place = map_take(&device->segments, whole.address);
        struct spool_entry empty = take_live(transaction, device, place, true, whole.address);
        ledger_post(transaction, device, &empty, LEDGER_FREE, 0);
    }
}

void blocks_reset(void) {
    sampled_pools = (struct map){0};
    sources = (struct map){0};
}
