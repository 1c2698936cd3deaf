#include "base/clock_bridge.h"

#include <stdlib.h>

#include "base/clock.h"

/* A smaller change is the error of a reading. Following those would shuffle times from different batches. */
#define LEAST_STEP_NS NS_PER_MS

void clock_bridge_read(struct clock_bridge *bridge, uint64_t (*read_theirs_ns)(void)) {
    uint64_t offset_ns = 0, tightest_ns = UINT64_MAX, after_ns = 0;
    /* Of three readings, the quickest is the most exact. */
    for (int i = 0; i < 3; i++) {
        uint64_t before_ns = clock_now_ns();
        uint64_t theirs_ns = read_theirs_ns();
        after_ns = clock_now_ns();
        if (after_ns - before_ns < tightest_ns) {
            tightest_ns = after_ns - before_ns;
            offset_ns = before_ns + tightest_ns / 2 - theirs_ns;
        }
    }
    if (!bridge->now_ns) {
        bridge->offset_ns = bridge->earlier_offset_ns = offset_ns;
    } else if (llabs((int64_t)(offset_ns - bridge->offset_ns)) > LEAST_STEP_NS + (int64_t)tightest_ns) {
        bridge->earlier_offset_ns = bridge->offset_ns;
        bridge->offset_ns = offset_ns;
    }
    bridge->now_ns = after_ns;
}

/* A time may be from before or after the clock was set. The right offset makes it recent, but not of the future. */
uint64_t clock_bridge_convert(const struct clock_bridge *bridge, uint64_t theirs_ns) {
    uint64_t latest_ns = bridge->now_ns + LEAST_STEP_NS;
    uint64_t by_present = theirs_ns + bridge->offset_ns, by_earlier = theirs_ns + bridge->earlier_offset_ns;
    if (by_earlier <= latest_ns && (by_present > latest_ns || by_earlier > by_present))
        return by_earlier;
    return by_present;
}
