/* What to call a stack, other than by its site. Both give NULL for one that is all plumbing. */
#pragma once

#include "analysis/naming/sites.h"

/* The frames that are worth showing, innermost first. It lives as long as the arena. */
const char *stack_frames_label(const struct profile *profile, const struct sites *sites, struct id_list stack,
                               struct arena *arena);
/* The file or library of the innermost of the frames that are most worth showing. */
const char *stack_file_label(const struct profile *profile, const struct sites *sites, struct id_list stack);
