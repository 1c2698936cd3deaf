/* The figures that stay exact for the whole run, whatever the rings forget: levels, peaks and each stack's share.
 * An account holds the figures of one stack on one device. */
#pragma once

#include "capture/recorder/tables/device.h"
#include "capture/recorder/tables/transaction.h"

/* False if there is no room. */
bool ledger_open_account(struct store *store, const struct tracked_device *device, spool_ref stack, uint32_t *index);
/* Opens one if need be. With no stack or no room, gives the device's account for unknown stacks. */
uint32_t ledger_account_for(struct store *store, const struct tracked_device *device, spool_ref stack);
/* The same for the transaction's own stack, which its guess usually knows. */
uint32_t ledger_account_of_event(const struct transaction *transaction, const struct tracked_device *device,
                                 spool_ref stack);

enum ledger_change { LEDGER_ALLOC, LEDGER_FREE, LEDGER_UNDO_FREE };

/* `memory` is as it was allocated, whatever the change. */
void ledger_post(const struct transaction *transaction, struct tracked_device *device, const struct spool_entry *memory,
                 enum ledger_change change, uint64_t driver_ns);
/* Makes a live block's figures those of another account, as if they always had been. */
void ledger_move(const struct transaction *transaction, const struct tracked_device *device,
                 const struct spool_entry *block, uint32_t to_account);
void ledger_add_driver_time(struct store *store, uint32_t account, uint64_t driver_ns);
void ledger_reset_peak(const struct transaction *transaction, struct tracked_device *device);

/* Starts the device's `region` from its present levels. */
void ledger_begin_region(struct tracked_device *device);
/* While they are frozen, every device's `region` stays as it is. A forked child keeps this. */
void ledger_freeze_regions(bool frozen);

void ledger_reset(void);
