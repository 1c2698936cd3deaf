/* The runs that `memprof fit` makes itself. */
#pragma once

#include "cli/inputs.h"

#define TRYOUTS_PLACEHOLDER "{}"

struct tryouts {
    struct words program; /* with the placeholder in it */
    uint64_t steps;       /* after which a run is stopped; 0 for never */
    const char *folder;   /* to keep the recordings in, or NULL */
    size_t planned, begun;
};

/* Whether the program takes the value, and the recordings could be kept. */
bool tryouts_check(const struct tryouts *tryouts, struct error *error);
/* Says what it is about to run, runs it, and says how that went. On success the caller calls loaded_free. */
bool tryouts_run(struct tryouts *tryouts, uint64_t value, struct loaded *loaded, struct error *error);
