/* What `record` and `attach` print once they have written a snapshot. */
#pragma once

#include "profile/profile.h"

/* Says where it is, and then what `stats` would, on stderr. */
void written_summarize(const struct profile *profile, const char *path);
