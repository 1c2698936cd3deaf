/* One thread's turn in the recorder. Whoever has one, or its store, holds the lock and may use this folder. */
#pragma once

#include "capture/recorder/tables/store.h"
#include "capture/stacks/walker.h"

struct transaction {
    struct store *store;
    uint64_t time_ns; /* since the origin, and later than that of every event before it */
    int saved_errno;
    struct captured_stack stack;
};

/* For a turn that makes several events: commits, and moves its time on. */
static inline void transaction_next(struct transaction *transaction) {
    store_commit(transaction->store);
    transaction->time_ns = store_move_clock(transaction->store, 0);
}
