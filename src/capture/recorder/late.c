#include "capture/recorder/late.h"

#include "capture/recorder/enter.h"
#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/ledger.h"
#include "capture/recorder/tables/notes.h"
#include "capture/recorder/tables/reported.h"

atomic_bool recorder_idles;

void recorder_set_idle(bool is_idle) {
    recorder_idles = is_idle;
}

static void forget_live_memory(struct transaction *transaction) {
    for (uint32_t slot = 0; slot < devices_count(); slot++)
        reported_remove(transaction, devices_at(slot), &(struct allocation){.size_bytes = UINT64_MAX}, NULL);
    for (uint64_t i = 0; i < store_count(transaction->store, SPOOL_LIVE); i++) {
        const struct spool_entry *memory = store_record(transaction->store, SPOOL_LIVE, i);
        if (memory->kind == EVENT_ALLOC)
            blocks_remove(transaction, devices_at(memory->device), memory->address, NULL);
        else if (memory->kind == EVENT_SEGMENT_ALLOC)
            blocks_remove_segment(transaction, devices_at(memory->device), memory->address, NULL);
        transaction_next(transaction);
    }
}

/* These have no twins, so a reader of an attachment takes them as they are. */
static void forget_habits(struct store *store) {
    for (uint64_t i = 0; i < store_count(store, SPOOL_ACCOUNTS); i++) {
        struct spool_account *account = store_record(store, SPOOL_ACCOUNTS, i);
        *store_edit(store, &account->largest) = (struct spool_largest){0};
        *store_edit(store, &account->refills) = (struct spool_refills){0};
        *store_edit(store, &account->habits) = (struct spool_habits){0};
        store_commit(store);
    }
    for (uint32_t slot = 0; slot < devices_count(); slot++) {
        struct spool_device *device = devices_at(slot)->record;
        for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++)
            *store_edit(store, &device->waits[kind]) = (struct spool_wait){0};
        *store_edit(store, &device->garbage_found_ns) = 0;
        store_edit(store, &device->facts)->earlier_bytes = 0;
        device->facts.unknown = 0;
        store_commit(store);
    }
}

void recorder_forget_memory(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    forget_live_memory(&transaction);
    forget_habits(transaction.store);
    notes_forget(transaction.store);
    *store_edit(transaction.store, &transaction.store->header->past) = (struct spool_past){0};
    /* A wait for a stream is measured against the device's peak. */
    for (uint32_t slot = 0; slot < devices_count(); slot++)
        ledger_reset_peak(&transaction, devices_at(slot));
    recorder_leave(&transaction);
}

void recorder_adopt(const struct allocation *block) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    struct tracked_device *device = devices_get(transaction.store, block->device);
    if (device && !blocks_find(transaction.store, device, block->address))
        blocks_add(&transaction, device, block, store_text(transaction.store, block->pool));
    recorder_leave(&transaction);
}

void recorder_note_past(enum device_kind kind, bool is_listed) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    struct spool_past *past = store_edit(transaction.store, &transaction.store->header->past);
    past->used_kinds |= 1U << kind;
    if (is_listed)
        past->listed_kinds |= 1U << kind;
    recorder_leave(&transaction);
}

void recorder_note_earlier_memory(struct device_key key, uint64_t process_bytes) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    struct tracked_device *device = devices_get(transaction.store, key);
    if (device) {
        uint64_t known_bytes = device->record->state.reserved.bytes;
        store_edit(transaction.store, &device->record->facts)->earlier_bytes =
            process_bytes - LESSER(known_bytes, process_bytes);
    }
    recorder_leave(&transaction);
}
