/* The parts of a summary that are about the whole run, and not about one device. */
#pragma once

#include "profile/profile.h"
#include "report/screenful.h"

void run_print_ranges(struct terminal *terminal, const struct profile *profile, size_t most);
/* The kernels and copies, and how much of the run the timeline holds. Returns whether it printed anything. */
bool run_print_totals(struct terminal *terminal, const struct profile *profile);
/* What bears on how far the figures can be trusted. Returns whether it printed anything. */
bool run_print_caveats(struct terminal *terminal, const struct profile *profile, bool tells_ending);
