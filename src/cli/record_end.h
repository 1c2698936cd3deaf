/* What `memprof record` writes and says once the program has ended. */
#pragma once

#include "base/words.h"
#include "launch/seal.h"

/* Writes the snapshots that are due. Returns true if it has left the others, and the run, to a keeper. */
bool record_finish(struct sealing *sealing, struct words program);
