/* The recorder's one lock. It spins, then yields, then naps, and in the end gives up. */
#pragma once

#include "capture/recorder/tables/store.h"

/* A zeroed one is free. */
struct lock {
    _Alignas(64) atomic_uint is_held;       /* alone in its cache line, which waiting threads keep reading */
    _Alignas(64) _Atomic uint64_t stuck_at; /* the progress at which a thread last gave up */
};

static inline bool lock_try(struct lock *lock) {
    return !atomic_exchange_explicit(&lock->is_held, 1, memory_order_acquire);
}

/* Gives up after some seconds in which the holder did nothing to `store`, as when a signal handler jumped out of the
 * recorder: losing events is better than hanging the program. */
bool lock_wait(struct lock *lock, const struct store *store);

static inline void lock_release(struct lock *lock) {
    atomic_store_explicit(&lock->is_held, 0, memory_order_release);
}
