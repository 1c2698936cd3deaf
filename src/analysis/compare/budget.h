/* Holds a run to limits, and names the sites to blame. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/compare/parts.h"

enum limit_kind {
    LIMIT_PEAK,
    LIMIT_RESERVED,
    LIMIT_LEAKED,
    LIMIT_LIVE,
    LIMIT_RANGE,
    LIMIT_GROWTH,
    LIMIT_CATEGORY,
    LIMIT_MODULE,
    LIMIT_KINDS
};

struct limit {
    enum limit_kind kind;
    uint64_t most_bytes;
    bool names_device;
    const char *range; /* for LIMIT_RANGE */
    const char *part;  /* as typed, for LIMIT_CATEGORY and LIMIT_MODULE */
    enum category category;
    const struct footprint *baseline; /* for LIMIT_GROWTH */
};

/* A check must not pass for want of data, so each way of lacking it is an outcome of its own. */
enum measure_outcome {
    MEASURED,
    LACKS_HISTORY,
    LACKS_RESERVED,
    LACKS_STEPS,
    LACKS_PART,
    LACKS_RANGE,
    LACKS_RANGES_PEAK,
    LACKS_RANGES_DEVICE, /* its peak on the device that was named */
};

enum { MOST_BLAMED = 3 };

/* Its texts live as long as the subject's arena. */
struct measurement {
    enum measure_outcome outcome;
    uint64_t bytes;
    bool is_lower_bound; /* which is over the limit */
    bool lacks_device;   /* the file does not say which device had those bytes */
    struct blamed {
        const char *site;
        uint64_t bytes;
    } items[MOST_BLAMED];
    size_t count;
};

struct measurement limit_measure(const struct subject *subject, const struct limit *limit);

/* The one device that the limit holds on, or NULL if it holds on `chosen` and on every GPU.
 * `chosen` is the device that the user named, or else the fullest. */
const struct device *limit_only_device(const struct limit *limit, const struct profile *profile,
                                       const struct device *chosen);
