#include "format/series.h"

#include "base/numbers.h"

struct series_clock series_advance(struct series_clock clock, uint64_t *buckets, uint32_t count, enum series_keep keep,
                                   uint64_t level, uint64_t time_ns) {
    for (;;) {
        uint64_t wanted = time_ns >> clock.shift;
        while (clock.last < wanted && clock.last < count - 1)
            buckets[++clock.last] = level;
        if (wanted < count)
            return clock;
        /* Time has run past the last bucket, so each pair becomes one. */
        for (size_t i = 0; i < count / 2; i++) {
            uint64_t first = buckets[2 * i], second = buckets[2 * i + 1];
            buckets[i] = keep == SERIES_LOWEST ? LESSER(first, second) : GREATER(first, second);
        }
        clock = (struct series_clock){.shift = clock.shift + 1, .last = count / 2 - 1};
    }
}
