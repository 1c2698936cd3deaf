/* Twins are requests of one run that are alike, as in two of its steps. What is known of one holds for the others. */
#pragma once

#include "analysis/fit/align.h"

/* Gives each request that has no partner that of a twin. */
void twins_lend(const struct fit_run *ours, uint32_t *partners);

/* A step of ours may have been lined up with the short batch that ends an epoch of theirs. So where most twins have a
 * larger partner, whose size a power explains, the others get that too. */
void twins_correct(const struct fit_run *ours, const struct fit_run *theirs, const struct scaling *scaling,
                   uint32_t *partners);
