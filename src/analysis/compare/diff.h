/* How the peak of one run differs from that of another, by site. */
#pragma once

#include "analysis/compare/footprint.h"

struct footprints {
    struct footprint *items;
    size_t count;
};

struct change {
    const char *site;
    uint64_t before_bytes, after_bytes;
    bool stands_out; /* it grew by a much larger factor than the typical site */
};

/* Each one's `site` is the name of a category or a module. The largest change comes first. */
struct part_changes {
    struct change *items;
    size_t count;
};

/* The largest change first. They add up to the change in the peak. */
struct diff {
    struct footprint before, after;
    double typical_ratio; /* the median over the sites that changed; 0 if they are too few */
    struct change *items;
    size_t count;
    struct part_changes categories, modules; /* empty unless both runs recorded them */
};

struct diff diff_of(struct footprint before, struct footprint after, struct arena *arena);

struct diffs {
    struct diff *items;
    size_t count;
};

/* Devices are paired by name, and the rest in their order. One with no partner is compared with an empty device. */
struct diffs diffs_of(struct footprints before, struct footprints after, struct arena *arena);

static inline int64_t change_bytes(const struct change *change) {
    return (int64_t)(change->after_bytes - change->before_bytes);
}

/* There must have been bytes before. */
static inline double change_ratio(const struct change *change) {
    return (double)change->after_bytes / (double)change->before_bytes;
}
