/* Holds a run to limits, and names the sites to blame. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/subject.h"

enum limit_kind { LIMIT_PEAK, LIMIT_RESERVED, LIMIT_LEAKED, LIMIT_LIVE, LIMIT_RANGE, LIMIT_GROWTH, LIMIT_KINDS };

struct limit {
    enum limit_kind kind;
    uint64_t most_bytes;
    bool names_device;
    const char *range;                /* for LIMIT_RANGE */
    const struct footprint *baseline; /* for LIMIT_GROWTH */
};

/* A check must not pass for want of data, so each way of lacking it is an outcome of its own. */
enum measure_outcome {
    MEASURED,
    LACKS_HISTORY,
    LACKS_STEPS,
    LACKS_RANGE,
    LACKS_RANGES_PEAK,
    LACKS_RANGES_DEVICE, /* its peak is known only for all devices together */
};

enum { MOST_BLAMED = 3 };

/* Its texts live as long as the subject's arena. */
struct measurement {
    enum measure_outcome outcome;
    uint64_t bytes;
    struct blamed {
        const char *site;
        uint64_t bytes;
    } items[MOST_BLAMED];
    size_t count;
};

struct measurement limit_measure(const struct subject *subject, const struct limit *limit);

/* A range's peak and a baseline are of one device. The other limits hold on every GPU. */
static inline bool limit_is_of_one_device(const struct limit *limit) {
    return limit->kind == LIMIT_RANGE || limit->kind == LIMIT_GROWTH;
}
