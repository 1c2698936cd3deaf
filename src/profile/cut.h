/* Shortens the histories of a profile. */
#pragma once

#include "profile/profile.h"

/* Keeps the events and spans of one stretch of time, as if the run had ended with it. Blocks and segments that were
 * live as it began become older than the history. The figures still cover the whole run. */
void profile_cut_history(struct profile *profile, int64_t start_ns, int64_t end_ns);
