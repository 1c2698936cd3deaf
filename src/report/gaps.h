/* Says what a file lacks, and so what could not be looked for. Sentences live as long as the arena. */
#pragma once

#include "profile/coverage.h"

/* A clause, such as "the program exited with status 1". NULL for SHORTFALL_NONE. */
const char *shortfall_text(const struct profile *profile, enum shortfall shortfall, struct arena *arena);

/* A clause on what the timeline lacks, and one on what to record instead. Both are NULL if it lacks nothing. */
struct history_gap {
    const char *reason, *remedy;
};

struct history_gap history_gap_of(const struct profile *profile, const struct device *device, struct arena *arena);
