/* Reserved against used: where the difference lies. */
#pragma once

#include "profile/layout.h"

/* The five parts add up to the reserved bytes. */
struct usage {
    uint64_t stream;
    text_id pool;
    uint64_t reserved_bytes, used_bytes, waiting_bytes, rounding_bytes, hole_bytes, free_segment_bytes;
};

struct waste {
    bool is_known; /* the segments are known, and the history holds the reserved peak */
    size_t moment; /* the fullest of those at which the most was reserved */
    struct usage total;
    struct usage *items; /* by stream and pool, the least used first; they live as long as the arena */
    size_t count;
};

struct waste waste_at_reserved_peak(const struct profile *profile, const struct device *device, struct arena *arena);

static inline uint64_t segment_idle_bytes(const struct laid_segment *laid) {
    return laid->held_bytes < laid->segment.size_bytes ? laid->segment.size_bytes - laid->held_bytes : 0;
}
