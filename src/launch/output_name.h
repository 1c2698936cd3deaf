/* The name of each process's snapshot. Names live as long as the arena that they are given. */
#pragma once

#include "base/error.h"
#include "launch/spools.h"

/* Fills in %r, %p, %h and %%. Where another process could get the same name, adds the rank or the process id. */
const char *output_name(const char *pattern, const struct found_spools *all, const struct found_spool *spool,
                        struct arena *arena);
/* Tries a name before the program starts, in the pattern's folder as far as that is known by then. */
bool output_name_is_writable(const char *pattern, struct error *error);

enum dump_kind { DUMP_FAILURE, DUMP_ABOVE, DUMP_LATEST };

/* For a snapshot taken on the way, snap.bin becomes such as snap.PID.failure.bin. */
const char *output_name_of_dump(const char *pattern, struct found_spool spool, enum dump_kind kind,
                                struct arena *arena);
bool output_name_is_dump(const char *name);

struct claim {
    const char *path;
    int lock;
};

/* An older file may be replaced. One that was written since this recording began is another's, and then the process id
 * is added to the name. Release the claim once the file is written. */
struct claim output_name_claim(const char *path, uint64_t start_unix_ns, uint32_t pid, struct arena *arena);
void output_name_release(struct claim claim);
