/* Joins GPU work to the call that queued it, and that call to the ranges around it. */
#pragma once

#include "profile/profile.h"

#define NO_SPAN UINT32_MAX

/* For each of the profile's sorted spans: of GPU work, its call; of a host span, the innermost one around it on its
 * thread; else NO_SPAN. The caller frees it. */
uint32_t *links_parents(const struct profile *profile);

/* Gives GPU work the metadata of the ranges and operators that it was launched in, and each such range a SPAN_GPU_RANGE
 * on every stream that ran its work. */
void links_project_ranges(struct profile *profile);
