/* Each time that a stack comes to hold more than it ever has, that is a record. A few of its records, evenly spaced,
 * are kept for the whole run, so a leak shows however little the ring holds and however long the program pauses. */
#pragma once

#include "capture/recorder/tables/transaction.h"

/* The account already counts `block`, and holds more than its `highest_bytes`. */
void climbs_add_record(const struct transaction *transaction, struct spool_account *account,
                       const struct spool_device *device, const struct spool_entry *block);

/* What counts towards an account's records. */
static inline struct spool_holding climbs_level(const struct spool_account *account) {
    return (struct spool_holding){account->state.live.bytes + account->climb.joined.bytes,
                                  account->state.live.blocks + account->climb.joined.blocks};
}

/* Call it when the account has gained `block`. A stack that holds one block at a time piles nothing up. */
static inline void climbs_follow_rise(const struct transaction *transaction, struct spool_account *account,
                                      const struct spool_device *device, const struct spool_entry *block) {
    struct spool_holding level = climbs_level(account);
    if (level.bytes > account->climb.highest_bytes && level.blocks > 1)
        climbs_add_record(transaction, account, device, block);
}

/* Call it when the account has lost a block. */
static inline void climbs_follow_fall(const struct transaction *transaction, struct spool_account *account) {
    struct spool_climb *climb = &account->climb;
    struct spool_holding level = climbs_level(account);
    if (level.bytes >= climb->lowest.bytes)
        return;
    store_edit(transaction->store, climb)->lowest = level;
    if (!climb->fell_ns && climb_has_fallen(climb->lowest.bytes, climb->highest_bytes))
        climb->fell_ns = transaction->time_ns;
}
