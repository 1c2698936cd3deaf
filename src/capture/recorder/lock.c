#include "capture/recorder/lock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 200, PAUSES_PER_SPIN = 8, YIELDS = 50, NAPS = 50000, NAP_NS = 50000 };

/* Not nanosleep(), which is a cancellation point. */
static void nap(void) {
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

static void spin(void) {
#ifdef __x86_64__
    for (unsigned i = 0; i < PAUSES_PER_SPIN; i++)
        __builtin_ia32_pause();
#endif
}

/* Changes with each write to the spool, and is never 0. */
static uint64_t progress_of(const struct store *store) {
    const struct spool_header *header = __atomic_load_n(&store->header, __ATOMIC_ACQUIRE);
    return 1 + (header ? header->progress : 0);
}

NOT_INLINED bool lock_wait(struct lock *lock, const struct store *store) {
    uint64_t last_progress = 0;
    unsigned idle_naps = 0;
    for (unsigned round = 0;; round++) {
        if (!atomic_load_explicit(&lock->is_held, memory_order_relaxed) && lock_try(lock))
            return true;
        if (round < SPINS) {
            spin();
        } else if (round < SPINS + YIELDS) {
            sched_yield();
        } else {
            uint64_t progress = progress_of(store);
            idle_naps = progress == last_progress ? idle_naps + 1 : 0;
            last_progress = progress;
            if (idle_naps == NAPS || lock->stuck_at == progress) {
                lock->stuck_at = progress;
                return false;
            }
            nap();
        }
    }
}
