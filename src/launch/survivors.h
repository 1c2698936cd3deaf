/* The processes of a run that are still there after its program has ended: daemons, and children that outlive it.
 * They are known by their environment or by the library's mark, since by then they are no descendants of ours. */
#pragma once

#include "launch/run.h"

struct survivors {
    uint32_t *items; /* their ids */
    size_t count, capacity;
};

/* Waits a moment first if there are any, since helpers often end just after their program. Free it with vec_free. */
struct survivors survivors_find(const struct run *run);

/* Drops from the list those that have ended. If that leaves none, looks for others, which they may have started. */
void survivors_update(struct survivors *survivors, const struct run *run);

/* Whether a process that is known to have been the run's is still there. Its id may be another's by now. */
bool survivors_still_include(const struct run *run, uint32_t pid);

/* Whether the path of any file that the process has mapped holds `wanted`. */
bool survivors_has_mapped(uint32_t pid, const char *wanted);
