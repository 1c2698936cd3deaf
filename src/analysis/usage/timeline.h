/* Live memory over time, stacked in bands and thinned to the size of a picture. */
#pragma once

#include "analysis/usage/bands.h"
#include "analysis/usage/folds.h"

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
struct steps timeline_steps(const struct bands *bands, struct window window, const struct time_folds *folds,
                            size_t columns);
