/* The one clock of a recording. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/numbers.h"

static inline uint64_t clock_read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline void clock_sleep_ns(int64_t duration_ns) {
    nanosleep(&(struct timespec){.tv_sec = duration_ns / NS_PER_S, .tv_nsec = duration_ns % NS_PER_S}, NULL);
}
