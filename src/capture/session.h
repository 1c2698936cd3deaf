/* Starting and stopping. These give 0 or a negative memprof_error. */
#pragma once

#include "base/error.h"
#include "memprof.h"

int session_start(const struct memprof_options *options, struct error *error);
int session_stop(struct error *error);
int session_reset_peak(struct error *error);
/* Fills all of `usage` but its size. */
int session_usage(int nth, struct memprof_usage *usage, struct error *error);
