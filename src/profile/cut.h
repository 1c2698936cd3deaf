/* Makes a profile that of one stretch of its run's memory. */
#pragma once

#include "profile/profile.h"

/* Keeps the events and ranges of one stretch of time, all of which was recorded, as if the run had ended with it.
 * Blocks and segments that were live as it began become older than the history. The figures are worked out anew from
 * what is left, and those of GPU work become unknown. */
void profile_cut_history(struct profile *profile, int64_t start_ns, int64_t end_ns);
