/* How often each kernel ran, and for how long. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

struct kernel_question {
    int64_t from_ns, to_ns; /* only kernels that began from the first on, and before the second */
    const char *range;      /* only those launched inside any run of this range; or NULL */
    const bool *lanes;      /* only those of the streams for which this is true; or NULL */
};

#define ALL_KERNELS ((struct kernel_question){.from_ns = INT64_MIN, .to_ns = INT64_MAX})

/* The runs of one name on one device. The times are those of the runs that have any. */
struct kernel_row {
    const char *name;
    const struct lane *stream; /* one of that device's; NULL if only the launches are known */
    uint64_t count, total_ns, least_ns, most_ns;
};

/* The longest total first. */
struct kernel_table {
    struct kernel_row *items;
    size_t count;
    uint64_t kernels, total_ns; /* of all the rows */
    uint64_t missing; /* other kernels of the run that may belong here: the timeline lacks them, or their launch */
};

/* The rows live as long as `arena` and the profile. */
struct kernel_table kernels_by_name(const struct profile *profile, struct kernel_question question,
                                    struct arena *arena);
