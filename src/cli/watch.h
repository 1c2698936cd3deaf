/* Writes snapshots while the program runs: after a failed allocation, past a threshold, or at intervals. */
#pragma once

#include "base/map.h"
#include "cli/run.h"

struct watch {
    const char *on_failure, *above, *every; /* as typed, or NULL */
    const struct run *run;
    const char *output;
    uint64_t above_bytes, due_ns;
    int64_t every_ns;
    struct map done; /* by process and reason */
};

bool watch_prepare(struct watch *watch, struct error *error);
/* For child_run_watched. */
void watch_tick(void *watch);
