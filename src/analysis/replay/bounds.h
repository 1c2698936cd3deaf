/* What can be said of a whole run, from a replay of the part that its file holds and from its exact figures. */
#pragma once

#include "analysis/replay/whatif.h"
#include "profile/coverage.h"

enum fit { FIT_UNKNOWN, FIT_YES, FIT_NO };

struct bounds {
    enum shortfall shortfall;
    enum fit fit;                  /* in the replay's `device_bytes`, or in any room if that is 0 */
    uint64_t least_capacity_bytes; /* NO_CAPACITY if none would do */
    bool is_lower_bound;           /* the whole run may need more than that */
    bool is_extrapolated;          /* it rests on what the step that failed would have gone on to need */
    uint64_t enough_bytes;         /* with a lower bound: a capacity that is sure to do, or 0 */
    /* Of the whole run as it was recorded, and as it would be. The last two may be lower bounds. */
    uint64_t recorded_peak_bytes, recorded_reserved_bytes, peak_bytes, peak_reserved_bytes;
    bool peaks_are_lower_bounds;
};

/* `needed_bytes` is what the finding of an out-of-memory error says that the job needs at least, or 0. */
struct bounds bounds_of(const struct profile *profile, const struct sites *sites, const struct device *device,
                        struct whatif_question question, const struct whatif *answer, uint64_t needed_bytes);
