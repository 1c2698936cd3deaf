/* Writes snapshots while the program runs: after a failed allocation, past a threshold, or at intervals.
 * Also writes a configuration's trace, once its window is over. */
#pragma once

#include "base/map.h"
#include "launch/run.h"
#include "launch/spools.h"
#include "launch/strays.h"
#include "profile/profile.h"

struct watch {
    const char *on_failure, *above, *every; /* as typed, or NULL */
    struct run *run;
    const char *output, *log_file; /* the second may be NULL */
    uint64_t above_bytes, due_ns;
    int64_t every_ns;
    struct map done; /* what has been done for each process */
    struct strays strays;
};

/* Parses the options that were typed. */
bool watch_prepare(struct watch *watch, struct error *error);
/* One look at the run. Call it five times a second. */
void watch_tick(struct watch *watch);
void watch_free(struct watch *watch);

/* Writes the configuration's trace, unless there is no log file or this process's is written already. */
void watch_write_trace(struct watch *watch, const struct found_spools *all, const struct found_spool *spool,
                       const struct profile *profile, struct arena *arena);
