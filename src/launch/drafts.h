/* A scheduler ends a job with SIGKILL, which gives memprof no time to write, and the spool may then be on a node that
 * its user cannot reach. So where that threatens, each process's snapshot is written early too, as a draft. */
#pragma once

#include "launch/seal.h"

/* Writes drafts if they are due: all through a Slurm job, and anywhere once the program has outlasted a SIGTERM. */
void drafts_tick(struct sealing *sealing);
/* For the moment when the program has ended and others of its processes have not. Slurm then kills all that is left. */
void drafts_before_leaving(struct sealing *sealing);
