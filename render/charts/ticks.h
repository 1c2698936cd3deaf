/* Where an axis has its ticks, and what they say. The viewer's ticks.js does the same, and
 * tests/fixtures/units.json holds both to the same cases. */
#pragma once

#include "base/units.h"

/* Tick number `n` is at `n * step * unit_size` bytes or nanoseconds. */
struct ticks {
    double step; /* 1, 2 or 5 times a power of ten */
    double unit_size;
    const char *unit;
};

/* For an axis that ends at `top`, with ticks at least `least` apart. */
struct ticks ticks_of_bytes(double least, double top);
struct ticks ticks_of_time(double least, double top);
struct ticks ticks_of_count(double least);

static inline double ticks_spacing(struct ticks ticks) {
    return ticks.step * ticks.unit_size;
}

struct label ticks_bytes_label(struct ticks ticks, int64_t tick);
struct label ticks_time_label(struct ticks ticks, int64_t tick);
