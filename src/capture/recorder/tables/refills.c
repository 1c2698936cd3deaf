#include "capture/recorder/tables/refills.h"

#include "capture/recorder/tables/ledger.h"
#include "capture/recorder/tables/twins.h"

static void add_to_record(struct store *store, struct spool_account *account, struct spool_refills more) {
    struct spool_refills *refills = store_edit(store, &account->refills);
    refills->count += more.count;
    refills->released_bytes += more.released_bytes;
}

static void add_to_account(struct store *store, uint32_t account, struct spool_refills more) {
    add_to_record(store, store_record(store, SPOOL_ACCOUNTS, account), more);
    if (twins_start_ns(store))
        add_to_record(store, twin_account(store, account), more);
}

void refills_segment_given_back(struct store *store, struct tracked_device *device, const struct spool_entry *event) {
    if (event->flags & MEMORY_SAMPLED)
        return;
    device->emptier_account = ledger_account_for(store, device, event->stack);
    device->was_emptied = true;
    add_to_account(store, device->emptier_account, (struct spool_refills){.released_bytes = event->size_bytes});
}

NOT_INLINED void refills_segment_taken(struct store *store, struct tracked_device *device) {
    if (device->was_emptied)
        add_to_account(store, device->emptier_account, (struct spool_refills){.count = 1});
    device->was_emptied = false;
}
