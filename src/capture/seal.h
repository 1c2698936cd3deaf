/* Writing a snapshot from inside the program. Symbols and compression stay out of its process: the memprof command
 * does that work, on a copy of the spool. */
#pragma once

#include "base/error.h"

bool seal_snapshot(const char *path, struct error *error);
