/* Holds a run to limits, and names the sites to blame. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/compare/parts.h"
#include "profile/coverage.h"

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
    bool allows_partial; /* a part of a run is judged on what it covers */
    const char *range;   /* for LIMIT_RANGE */
    const char *part;    /* as typed, for LIMIT_CATEGORY and LIMIT_MODULE */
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
    LACKS_RANGES_DEVICE,  /* its peak on the device that was named */
    LACKS_WHOLE_BASELINE, /* so growth over it may be no growth at all */
};

enum { MOST_BLAMED = 3 };

/* Its texts live as long as the subject's arena. */
struct measurement {
    enum measure_outcome outcome;
    uint64_t bytes;
    enum shortfall shortfall; /* the part of the run that is missing, if it could change `bytes` */
    bool is_lower_bound;      /* the whole run's figure is this or more */
    int64_t since_ns;         /* when the program reset its peak, if `bytes` is only since then; else 0 */
    bool lacks_device;        /* the file does not say which device had those bytes */
    struct blamed {
        const char *site;
        uint64_t bytes;
    } items[MOST_BLAMED];
    size_t count;
};

struct measurement limit_measure(const struct subject *subject, const struct limit *limit);

enum limit_verdict { LIMIT_KEPT, LIMIT_EXCEEDED, LIMIT_UNDECIDED };

/* A part of a run can exceed a limit, but cannot show that it is kept. */
enum limit_verdict limit_judge(const struct limit *limit, const struct measurement *measurement);

/* The one device that the limit holds on, or NULL if it holds on `chosen` and on every GPU.
 * `chosen` is the device that the user named, or else the fullest. */
const struct device *limit_only_device(const struct limit *limit, const struct profile *profile,
                                       const struct device *chosen);
