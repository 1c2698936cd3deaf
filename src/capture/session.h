/* Regions: starting, stopping, and what they used. The calls that give an int give 0 or a negative memprof_error. */
#pragma once

#include "base/error.h"
#include "memprof.h"

int session_start(const struct memprof_options *options, struct error *error);
int session_stop(struct error *error);
int session_reset_peak(struct error *error);
/* Fills all of `usage` but its size. */
int session_usage(int nth, struct memprof_usage *usage, struct error *error);

/* At exit: removes the spool file that session_start made, and its folder. */
void session_remove_files(void);
/* Those files are the parent's. */
void session_forked(void);
