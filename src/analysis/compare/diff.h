/* How the peak of one run differs from that of another, by site. */
#pragma once

#include "analysis/naming/sites.h"

struct footprint_site {
    const char *label;
    const char *family, *shape; /* without lines and offsets: its label before it was split by callers, and after */
    uint64_t bytes;
};

/* All that a comparison needs. It lives in the arena, so the profile may be freed. */
struct footprint {
    uint64_t peak_bytes, peak_reserved_bytes;
    struct footprint_site *items;
    size_t count;
    uint32_t kind; /* of its device */
    int32_t index;
};

struct footprints {
    struct footprint *items;
    size_t count;
};

struct footprint footprint_of(const struct sites *sites, const struct device *device, struct arena *arena);

struct change {
    const char *site;
    uint64_t before_bytes, after_bytes;
    bool stands_out; /* it grew by a much larger factor than the typical site */
};

/* The largest change first. They add up to the change in the peak. */
struct diff {
    struct footprint before, after;
    double typical_ratio; /* the median over the sites that changed; 0 if they are too few */
    struct change *items;
    size_t count;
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

/* "+1.50 GiB" */
const char *change_text(const struct change *change, struct arena *arena);
/* "4.00x", "new" or "gone" */
const char *change_ratio_text(const struct change *change, struct arena *arena);
const char *diff_headline(const struct diff *diff, struct arena *arena);
/* NULL unless the change stands out. */
const char *diff_remark(const struct diff *diff, const struct change *change, struct arena *arena);
