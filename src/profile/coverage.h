/* How much of its run a profile covers. "It fits" and "ok" need evidence for the whole run, and docs/budgets.md says
 * which figures each missing part could change. */
#pragma once

#include "profile/profile.h"

/* A dump is judged on what it covers. */
#define ENDING_OF_DUMP "was still running"
/* That of a spool whose process has not reached exit(). Whoever knows better replaces it. */
#define ENDING_UNSEEN "was killed, or is still running"

/* Why a profile's peaks may be lower than those of a whole run. */
enum shortfall {
    SHORTFALL_NONE,
    SHORTFALL_OUT_OF_MEMORY, /* nothing came after a failed allocation */
    SHORTFALL_ENDING,        /* the program did not finish, and `ending` says how */
    SHORTFALL_WINDOW,        /* even its figures are those of a window */
    SHORTFALL_LATE_START,    /* its figures lack the memory that was allocated before it began */
};

enum shortfall coverage_shortfall(const struct profile *profile);

/* Whether the device's last failure was the end of the program's work. One that it got past is not. */
bool coverage_ends_at_failure(const struct profile *profile, const struct device *device);

/* Whether a window kept a part of the run out of the timeline. The figures may still cover all of it. */
static inline bool coverage_is_windowed(const struct profile *profile) {
    return profile->is_cut_to_window || (profile->has_window && profile->pauses.count);
}

/* Whether the timeline lacks allocations that the profile is meant to cover. What lies between regions is not that. */
static inline bool coverage_lacks_history(const struct profile *profile) {
    return profile->dropped_entries || coverage_is_windowed(profile);
}
