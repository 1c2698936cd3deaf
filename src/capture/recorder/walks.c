#include "capture/recorder/walks.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/habits.h"

/* The walk that is under way. Until it has found something, the one before it stays in the spool. */
static struct {
    enum walk_moment moment;
    bool has_moment, has_replaced;
    /* At the other moments, garbage may be what the job has only just finished with. */
    bool notes_habits, is_at_step;
    struct walk_tally tally;
    uint32_t device_count;
    struct spool_walk of_device[SPOOL_MAX_DEVICES];
} walk;

NOT_INLINED struct spool_holding recorder_live_total(void) {
    struct spool_holding total = {0};
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return total;
    for (uint32_t slot = 0; slot < devices_count(); slot++) {
        total.bytes += devices_at(slot)->record->state.live.bytes;
        total.blocks += devices_at(slot)->record->state.live.blocks;
    }
    recorder_leave(&transaction);
    return total;
}

/* The addresses of the other kinds of device are made up, or are the program's own affair. */
static const struct spool_entry *find_block(const struct store *store, uint64_t address) {
    for (uint32_t slot = 0; slot < devices_count(); slot++) {
        const struct tracked_device *device = devices_at(slot);
        if (device->key.kind == DEVICE_OPENCL || device->key.kind == DEVICE_CUSTOM)
            continue;
        const struct spool_entry *block = blocks_find(store, device, address);
        if (block)
            return block;
    }
    return NULL;
}

uint64_t recorder_block_bytes(uint64_t address) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return 0;
    const struct spool_entry *block = find_block(transaction.store, address);
    uint64_t size_bytes = block ? block->size_bytes : 0;
    recorder_leave(&transaction);
    return size_bytes;
}

size_t recorder_list_large_blocks(uint64_t *addresses, size_t room) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return 0;
    size_t count = 0;
    for (uint64_t i = 0; i < store_count(transaction.store, SPOOL_LIVE) && count < room; i++) {
        const struct spool_entry *entry = store_record(transaction.store, SPOOL_LIVE, i);
        if (entry->kind == EVENT_ALLOC && entry->size_bytes >= MIB)
            addresses[count++] = entry->address;
    }
    recorder_leave(&transaction);
    return count;
}

static bool begin_walk(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    habits_begin_walk();
    walk.tally = (struct walk_tally){0};
    walk.has_replaced = false;
    walk.device_count = devices_count();
    bool has_blocks = false;
    for (uint32_t slot = 0; slot < walk.device_count; slot++) {
        const struct spool_device *device = devices_at(slot)->record;
        walk.of_device[slot] = (struct spool_walk){.time_ns = transaction.time_ns,
                                                   .live = device->state.live,
                                                   .allocs = device->state.allocs,
                                                   .failures = device->failures};
        walk.tally.missed_bytes += device->state.live.bytes;
        has_blocks |= device->state.live.blocks > 0;
    }
    recorder_leave(&transaction);
    return has_blocks;
}

bool recorder_walk_begin(enum walk_moment moment) {
    walk.moment = moment;
    walk.has_moment = true;
    walk.is_at_step = moment == WALK_STEP || moment == WALK_GROWTH;
    walk.notes_habits = walk.is_at_step;
    return begin_walk();
}

bool recorder_walk_begin_for_habits(bool is_at_step) {
    walk.has_moment = false;
    walk.is_at_step = is_at_step;
    walk.notes_habits = true;
    return begin_walk();
}

static void drop_walk(struct store *store, enum walk_moment moment) {
    for (uint32_t slot = 0; slot < devices_count(); slot++)
        *store_edit(store, &devices_at(slot)->record->walks[moment]) = (struct spool_walk){0};
    *store_edit(store, &store->header->tables[SPOOL_KEPT + moment].state.count) = 0;
    store_commit(store);
}

void recorder_forget_walk(enum walk_moment moment) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    drop_walk(transaction.store, moment);
    recorder_leave(&transaction);
}

/* The table's slots are used again, so the spool holds no more than one walk's blocks for each moment. */
static void drop_earlier_walk(struct store *store) {
    if (walk.has_replaced || !walk.has_moment)
        return;
    walk.has_replaced = true;
    drop_walk(store, walk.moment);
}

static void add_block(struct store *store, const struct spool_entry *block, const char *keeper, const char *path) {
    struct spool_kept kept = {.address = block->address,
                              .size_bytes = block->size_bytes,
                              .born_ns = block->born_ns,
                              .stack = block->born_stack,
                              .keeper = store_text(store, keeper),
                              .path = store_text(store, path),
                              .device = block->device};
    struct spool_kept *record = kept.keeper ? store_append(store, SPOOL_KEPT + walk.moment) : NULL;
    if (record)
        *record = kept;
    else
        walk.of_device[block->device].has_gaps = true;
}

void recorder_walk_found(uint64_t address, const char *keeper, const char *path) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    drop_earlier_walk(transaction.store);
    const struct spool_entry *block = find_block(transaction.store, address);
    /* Another thread may have been given the address since. */
    if (block && block->device < walk.device_count && block->born_ns < walk.of_device[block->device].time_ns) {
        walk.tally.missed_bytes -= LESSER(block->size_bytes, walk.tally.missed_bytes);
        if (strstr(keeper, KEEPER_IS_GARBAGE))
            walk.tally.garbage_bytes += block->size_bytes;
        if (walk.has_moment)
            add_block(transaction.store, block, keeper, path);
        if (walk.notes_habits)
            habits_note_keeper(&transaction, blocks_newest_at(transaction.store, address), keeper, walk.is_at_step);
    }
    recorder_leave(&transaction);
}

struct walk_tally recorder_walk_tally(void) {
    return walk.tally;
}

void recorder_walk_end(bool is_complete) {
    struct transaction transaction;
    if (!walk.has_moment || !recorder_enter(&transaction, 0))
        return;
    drop_earlier_walk(transaction.store);
    for (uint32_t slot = 0; slot < LESSER(walk.device_count, devices_count()); slot++) {
        walk.of_device[slot].has_gaps |= !is_complete;
        *store_edit(transaction.store, &devices_at(slot)->record->walks[walk.moment]) = walk.of_device[slot];
    }
    recorder_leave(&transaction);
}

bool recorder_walk_is_current(enum walk_moment moment) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    bool is_current = true;
    for (uint32_t slot = 0; slot < devices_count(); slot++)
        is_current &= spool_walk_is_current(devices_at(slot)->record, moment);
    recorder_leave(&transaction);
    return is_current;
}

/* ---- For `memprof dump` ---- */

/* It is read with no turn in the recorder, since a turn would make an idle job look busy. */
static struct spool_walk_request *_Atomic requests;
static _Atomic pid_t offering_pid; /* the child of a fork does not have its parent's spool */

void recorder_offer_walks(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    requests = &transaction.store->header->walk_request;
    requests->is_offered = true;
    offering_pid = getpid();
    recorder_leave(&transaction);
}

uint64_t recorder_walk_request(void) {
    uint64_t deadline_ns = offering_pid == getpid() ? requests->deadline_ns : 0;
    if (deadline_ns < clock_now_ns() || deadline_ns == requests->begun)
        return 0;
    return deadline_ns;
}

void recorder_answer_walk(uint64_t request, bool is_done) {
    if (is_done)
        requests->done = request;
    else
        requests->begun = request;
}
