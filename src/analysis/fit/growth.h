/* The law of each request in one run, from its partners in the others. */
#pragma once

#include "analysis/fit/pairing.h"

enum { FIT_MOST_RUNS = 8 };

/* Why a law may be wrong. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NO_PARTNER, /* no other run made such a request */
    DOUBT_CROWD,      /* a larger run holds more such blocks at once */
    DOUBT_SIZES,      /* its sizes follow no simple law */
    DOUBTS
};

struct growth {
    struct law law;
    struct law rival; /* with a doubt: another law that the runs allow */
    enum doubt doubt;
};

struct growths {
    const struct growth *items;
    size_t count;
    const uint32_t *of_request;
};

/* The pairings come in the order of how much their runs are to be trusted. The result lives as long as the arena. */
struct growths growths_of(const struct fit_run *run, const struct pairing *pairings, size_t pairing_count,
                          struct arena *arena);
