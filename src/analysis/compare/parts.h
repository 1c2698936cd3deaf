/* Limits on what one category or module holds at the peak. */
#pragma once

#include "analysis/usage/tensors.h"

struct part_of_peak {
    bool is_known; /* the peak's blocks are, and the facts that tell which are of this part */
    struct shares stacks;
    uint64_t bytes;
};

/* False if there is none of that name. Spaces may be written as - or _. */
bool category_named(const char *name, enum category *category);
struct part_of_peak part_in_category(const struct subject *subject, enum category category);
/* The modules whose path matches, in which * stands for one part, and all below them. It is not known if no block of
 * the run was in one, since the pattern may be mistyped. */
struct part_of_peak part_in_modules(const struct subject *subject, const char *pattern);
