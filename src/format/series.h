/* A level over time in a fixed number of buckets, which double in width whenever time runs past the last one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct series_clock {
    uint32_t shift; /* a bucket lasts 2^shift ns */
    uint32_t last;  /* the newest bucket in use */
};

enum series_keep { SERIES_LOWEST, SERIES_HIGHEST };

static inline bool series_is_current(struct series_clock clock, uint64_t time_ns) {
    return (time_ns >> clock.shift) <= clock.last;
}

/* Brings `count` buckets up to `time_ns`, given that `level` has held since the last change. */
struct series_clock series_advance(struct series_clock clock, uint64_t *buckets, uint32_t count, enum series_keep keep,
                                   uint64_t level, uint64_t time_ns);
