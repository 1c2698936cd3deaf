#include "base/quick_clock.h"

#include <stdbool.h>

enum { TOLERANCE_NS = 100, LONGEST_BRIDGE_NS = 100000 };
#define RATE_PERIOD_NS (10 * NS_PER_MS)
/* Over a longer time the products below would overflow. */
#define LONGEST_PERIOD_NS NS_PER_S

/* A bridge is at most twice as long as the time over which the counter has just been right, so a wrong rate can put it
 * out by no more than twice the tolerance. */
static uint64_t ticks_to_bridge(const struct quick_clock *clock, struct quick_reading now) {
    uint64_t ticks = now.ticks - clock->latest.ticks;
    uint64_t passed_ns = now.ns - clock->latest.ns;
    uint64_t product;
    if (!clock->rate || passed_ns > LONGEST_PERIOD_NS || __builtin_mul_overflow(ticks, clock->rate, &product))
        return 0;
    uint64_t foretold_ns = product >> 32;
    if (GREATER(foretold_ns, passed_ns) - LESSER(foretold_ns, passed_ns) > TOLERANCE_NS)
        return 0;
    if (2 * passed_ns < LONGEST_BRIDGE_NS)
        return 2 * ticks;
    return ((uint64_t)LONGEST_BRIDGE_NS << 32) / clock->rate;
}

void quick_clock_correct(struct quick_clock *clock, struct quick_reading now) {
    clock->bridged_ticks = ticks_to_bridge(clock, now);
    clock->latest = now;
    uint64_t period_ns = now.ns - clock->rate_start.ns;
    if (period_ns < RATE_PERIOD_NS)
        return;
    /* A new rate must be borne out before it is used. */
    clock->bridged_ticks = 0;
    bool is_measured = period_ns <= LONGEST_PERIOD_NS && now.ticks > clock->rate_start.ticks;
    clock->rate = is_measured ? (period_ns << 32) / (now.ticks - clock->rate_start.ticks) : 0;
    clock->rate_start = now;
}
