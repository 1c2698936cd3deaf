/* Writing a snapshot from inside the program. Symbols and compression stay out of its process: the memprof command
 * does that work, on a copy of the spool. */
#pragma once

#include "base/error.h"

/* `format` is one of `memprof export`'s. */
bool seal_as(const char *format, const char *path, struct error *error);
