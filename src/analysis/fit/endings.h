/* Finds partners for blocks that are older than their history, by where they are freed. In PyTorch's snapshots they
 * have no stack, and two rings that have wrapped begin at different places in a step, and so with different blocks. */
#pragma once

#include "analysis/fit/align.h"

/* The requests of the history must have their partners. Sets those of older blocks that have none. */
void endings_pair(const struct fit_run *ours, const struct fit_run *theirs, const struct scaling *scaling,
                  uint32_t *partners);
