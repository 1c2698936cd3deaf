/* The calls that report memory that waits. Each is one turn in the recorder. */
#include "capture/recorder/waits.h"

#include "base/numbers.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/habits.h"
#include "capture/recorder/tables/tensors.h"
#include "capture/recorder/tables/waits.h"

/* Both are below what a finding needs, since the bytes at one moment may be fewer than at the peak. */
#define LEAST_NOTABLE (8 * MIB)
enum { NOTABLE_DIVISOR = 25 };

void recorder_block_released(struct device_key key, uint64_t address) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    struct tracked_device *device = devices_find(key);
    struct spool_entry *block = device ? blocks_find(transaction.store, device, address) : NULL;
    if (block)
        waits_begin(transaction.store, device, block, WAIT_QUEUED);
    recorder_leave(&transaction);
}

bool recorder_tensor_zeroed(uint64_t address) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    live_place place = blocks_newest_at(transaction.store, address);
    const struct spool_tensor *tensor = tensors_find(transaction.store, place);
    /* A gradient that no backward pass made is a view of a buffer, such as a bucket of DDP's, which stays anyway. */
    bool is_gradient = tensor && tensor->use == USE_GRADIENT && tensor->phase == JOB_BACKWARD;
    if (is_gradient) {
        struct spool_entry *block = live_at(transaction.store, place);
        waits_begin(transaction.store, devices_at(block->device), block, WAIT_ZEROED);
    }
    recorder_leave(&transaction);
    return is_gradient;
}

bool recorder_tensor_added_to(uint64_t address) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    live_place place = blocks_newest_at(transaction.store, address);
    if (place) {
        struct spool_entry *block = live_at(transaction.store, place);
        waits_end(transaction.store, devices_at(block->device), block);
    }
    bool has_more = false;
    for (uint32_t slot = 0; slot < devices_count(); slot++)
        has_more |= devices_at(slot)->record->waits[WAIT_ZEROED].now.blocks > 0;
    recorder_leave(&transaction);
    return has_more;
}

EVERY_EVENT void recorder_tensor_saved(uint64_t address, bool is_kept) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, UNTIMED))
        return;
    struct spool_tensor *tensor = tensors_find(transaction.store, blocks_newest_at(transaction.store, address));
    if (tensor) {
        tensors_set_use(transaction.store, tensor, USE_SAVED, NULL, 0);
        habits_note_saved(transaction.store, tensor, is_kept);
    }
    recorder_leave(&transaction);
}

bool recorder_tensor_loaded(uint64_t address) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return false;
    bool is_loose = habits_note_loaded(transaction.store, blocks_newest_at(transaction.store, address));
    recorder_leave(&transaction);
    return is_loose;
}

void recorder_tensors_used(const uint64_t *addresses, size_t count) {
    struct transaction transaction;
    if (!count || !recorder_enter(&transaction, UNTIMED))
        return;
    for (size_t i = 0; i < count; i++)
        habits_note_use(transaction.store, blocks_newest_at(transaction.store, addresses[i]));
    recorder_leave(&transaction);
}

void recorder_begin_step(bool is_watched) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    habits_begin_step(&transaction, is_watched);
    recorder_leave(&transaction);
}

void recorder_end_watch(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    *store_edit(transaction.store, &transaction.store->header->turns.watched_since_ns) = 0;
    recorder_leave(&transaction);
}

uint64_t recorder_note_leftovers(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return 0;
    uint64_t bytes = habits_note_leftovers(transaction.store);
    recorder_leave(&transaction);
    return bytes;
}

uint64_t recorder_note_unused_parameters(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return 0;
    uint64_t bytes = habits_note_unused_parameters(transaction.store);
    recorder_leave(&transaction);
    return bytes;
}

void recorder_forget_unused_parameters(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    habits_forget_unused_parameters(transaction.store);
    recorder_leave(&transaction);
}

bool recorder_is_notable(uint64_t bytes) {
    return bytes >= LEAST_NOTABLE && bytes >= recorder_peak_total() / NOTABLE_DIVISOR;
}

uint64_t recorder_peak_total(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return 0;
    uint64_t bytes = 0;
    for (uint32_t slot = 0; slot < devices_count(); slot++)
        bytes += devices_at(slot)->record->peak.bytes;
    recorder_leave(&transaction);
    return bytes;
}
