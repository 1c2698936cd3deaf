/* Which of many processes needs the most, and whether it stands apart. */
#pragma once

#include "analysis/compare/diff.h"
#include "analysis/findings/findings.h"

struct process {
    const char *path, *name, *label, *host; /* `name` is the path as valid text */
    int64_t rank;                           /* -1 if none */
    uint64_t peak_bytes, peak_reserved_bytes, failures;
};

struct processes {
    struct process *items;
    size_t count, capacity;
};

/* `typical` has the median peak of the others, or is NULL if there are none. If some processes have a rank, those with
 * none, such as a launcher, are left out. */
struct extremes {
    const struct process *highest, *typical;
};

/* Also sorts the processes by rank. There must be one. */
struct extremes processes_compare(struct processes *processes);
bool extremes_stand_apart(struct extremes extremes);
/* `diff` is from the typical process to the highest. */
struct finding outlier_finding(struct extremes extremes, const struct diff *diff, struct arena *arena);
