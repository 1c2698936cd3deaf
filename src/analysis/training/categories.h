/* What each of a training program's blocks is for, inferred from stacks, lifetimes and sizes. See docs/numbers.md. */
#pragma once

#include "analysis/subject.h"
#include "profile/categories.h"

/* One enum category for each of the device's blocks. The subject must have training frames. */
const uint8_t *categories_infer(const struct subject *subject);
