/* Writing a snapshot from inside the program. Symbols and compression stay out of its process: the memprof command
 * does that work, on a copy of the spool. */
#pragma once

#include "base/error.h"

enum seal_kind {
    SEAL_SNAPSHOT,
    SEAL_TRACE,
    SEAL_WINDOW_PICKLE, /* a PyTorch memory snapshot of the configuration's window */
};

bool seal_as(enum seal_kind kind, const char *path, struct error *error);
