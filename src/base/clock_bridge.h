/* Brings recent times from another clock onto ours. The two run at one rate, but the other may be set at any time. */
#pragma once

#include <stdint.h>

/* A zeroed one is ready for its first reading. */
struct clock_bridge {
    uint64_t offset_ns;         /* ours minus theirs, modulo 2^64 */
    uint64_t earlier_offset_ns; /* the same, before the other clock was last set */
    uint64_t now_ns;            /* ours, at the latest reading */
};

/* Reads both clocks. Call it before converting each batch of times. */
void clock_bridge_read(struct clock_bridge *bridge, uint64_t (*read_theirs_ns)(void));
/* For a time that is not later than the latest reading. */
uint64_t clock_bridge_convert(const struct clock_bridge *bridge, uint64_t theirs_ns);
