/* When a job's objects are walked, to learn which of them keeps each block. A run keeps the latest walk of each moment.
 * Snapshots store these numbers: add, never renumber. */
#pragma once

enum walk_moment {
    WALK_FIRST_FAILURE,
    WALK_LAST_FAILURE, /* a later one, after which the job allocated nothing more */
    WALK_GROWTH,       /* the end of a step, while memory was growing */
    WALK_STEP,         /* the end of a step at which much more was live than at those before it */
    WALK_END,
    WALK_DUMP,
    WALK_MOMENTS
};

static inline const char *walk_moment_name(enum walk_moment moment) {
    static const char *const names[WALK_MOMENTS] = {"failure", "failure", "growth", "step", "end", "dump"};
    return names[moment];
}
