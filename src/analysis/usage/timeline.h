/* Live memory over time, stacked by site and thinned to the size of a picture. */
#pragma once

#include "analysis/naming/sites.h"

enum { MAX_BANDS = 10 };
#define OTHER_SITES UINT32_MAX

/* The sites that get a colour, and one band for all the others. */
struct bands {
    size_t count;
    struct band {
        site_id site; /* or OTHER_SITES */
        uint64_t peak_bytes;
        bool has_no_stack;
    } items[MAX_BANDS];       /* by share of the peak, the others last */
    uint8_t order[MAX_BANDS]; /* from the bottom up: the steadiest first, so that the rest keep their shape */
    uint8_t *of_site;
    size_t other_count;
};

struct bands bands_choose(const struct profile *profile, const struct device *device, const struct sites *sites,
                          struct arena *arena);

const char *band_label(const struct bands *bands, size_t band, const struct sites *sites, struct arena *arena);

struct window {
    int64_t from_ns, to_ns;
};

/* The stretch of time in which the profile has detail to show. Never empty. `device` may be NULL. */
struct window window_of_history(const struct profile *profile, const struct device *device);

/* Holds from `x`, between 0 and 1, until the next. */
struct step {
    double x;
    uint64_t bytes[MAX_BANDS], reserved_bytes;
};

struct steps {
    struct step *items;
    size_t count, capacity;
    uint64_t highest_bytes; /* live or reserved */
};

/* At most two steps for each column. A column shows its fullest moment, so no spike is lost. The caller frees them. */
struct steps timeline_steps(const struct device *device, const struct sites *sites, const struct bands *bands,
                            struct window window, size_t columns);
