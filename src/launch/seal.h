/* Turns the spools of a program that has ended into snapshots. */
#pragma once

#include "launch/child.h"
#include "launch/watch.h"

struct sealing {
    const char *output;     /* the pattern of the snapshots' names */
    uint64_t start_unix_ns; /* of the recording */
    struct child_result child;
    struct found_spools spools;
    struct watch *watch; /* writes the configuration's trace, if that is still to do */
};

/* Saves one of the spools and deletes it. Returns the snapshot's path, which lives as long as `arena`, and fills
 * `profile`, which the caller frees. On failure it says why, keeps the spool, and returns NULL with no profile. */
const char *seal_spool(const struct sealing *sealing, const struct found_spool *spool, struct profile *profile,
                       struct arena *arena);
