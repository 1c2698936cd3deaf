/* The name of each process's snapshot. */
#pragma once

#include "cli/run.h"

/* Fills in %r, %p, %h and %%. Where another process could get the same name, adds the rank or the process id. */
const char *output_name(const char *pattern, const struct found_spools *all, const struct found_spool *spool,
                        struct arena *arena);
/* A name to try before the program starts: the same folder, if that is known by then. */
const char *output_name_to_try(const char *pattern, struct arena *arena);

enum dump_kind { DUMP_FAILURE, DUMP_ABOVE, DUMP_LATEST };

/* For a snapshot taken on the way, snap.bin becomes such as snap.PID.failure.bin. */
const char *output_name_of_dump(const char *pattern, struct found_spool spool, enum dump_kind kind,
                                struct arena *arena);
bool output_name_is_dump(const char *name);
