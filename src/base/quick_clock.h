/* Gives clock_now_ns() to within a few hundred nanoseconds, mostly from the processor's counter of ticks.
 *
 * The system reads that counter too, but first waits for all earlier instructions, and so for every cache miss that is
 * under way. Here the counter only bridges a short time after a true reading, and only while the latest true reading
 * was as the counter foretold. */
#pragma once

#include "base/clock.h"

struct quick_reading {
    uint64_t ticks, ns;
};

/* One thread's. A zeroed one is ready. */
struct quick_clock {
    struct quick_reading latest;
    uint64_t bridged_ticks; /* for how long after that the counter is trusted */
    uint64_t rate;          /* nanoseconds in 2^32 ticks */
    struct quick_reading rate_start;
};

/* Tells it what the two clocks have just said. */
void quick_clock_correct(struct quick_clock *clock, struct quick_reading now);

/* 0 if it is time for a true reading. */
static inline uint64_t quick_clock_at(const struct quick_clock *clock, uint64_t ticks) {
    uint64_t passed = ticks - clock->latest.ticks;
    return passed < clock->bridged_ticks ? clock->latest.ns + (passed * clock->rate >> 32) : 0;
}

static inline uint64_t quick_clock_now_ns(struct quick_clock *clock) {
#ifdef __x86_64__
    uint64_t now_ns = quick_clock_at(clock, __builtin_ia32_rdtsc());
    if (__builtin_expect(!now_ns, 0)) {
        now_ns = clock_now_ns();
        quick_clock_correct(clock, (struct quick_reading){__builtin_ia32_rdtsc(), now_ns});
    }
    return now_ns;
#else
    (void)clock;
    return clock_now_ns();
#endif
}
