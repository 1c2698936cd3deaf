/* When a program gave its devices work. That tells a loop that computes from one that only sets things up. */
#pragma once

#include "profile/profile.h"

/* In order of time. Each is the time of the call, since a kernel may run long after the loop that launched it. */
struct launches {
    struct launch {
        int64_t time_ns;
    } * items;
    size_t count, capacity;
};

/* Those that the timeline has, without kernels whose names say that they fill memory. They live as long as `arena`. */
struct launches launches_of(const struct profile *profile, struct arena *arena);

static inline size_t launches_by(const struct launches *launches, int64_t time_ns) {
    return vec_count_up_to(launches, time_ns, time_ns);
}

/* Whether all the launches may only have given `blocks` new blocks their first values: there is one for each at most,
 * and the program never waited for them. */
bool launches_may_only_fill(const struct profile *profile, const struct launches *launches, size_t blocks);
