/* Holds a run to limits, and names the sites to blame. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/findings/findings.h"
#include "base/error.h"

enum limit_kind { LIMIT_PEAK, LIMIT_RESERVED, LIMIT_LEAKED, LIMIT_LIVE, LIMIT_RANGE, LIMIT_GROWTH, LIMIT_KINDS };

struct limit {
    enum limit_kind kind;
    uint64_t most_bytes;
    bool names_device;
    const char *range;                /* for LIMIT_RANGE */
    const struct footprint *baseline; /* for LIMIT_GROWTH */
};

enum { MOST_BLAMED = 3 };

struct measurement {
    uint64_t bytes;
    struct blamed {
        const char *site;
        uint64_t bytes;
    } items[MOST_BLAMED];
    size_t count;
};

/* Fails if the file cannot tell, since a check must not pass for want of data. */
bool limit_measure(struct subject subject, const struct limit *limit, struct measurement *measurement,
                   struct error *error);
