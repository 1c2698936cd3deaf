/* What becomes of an operator's scratch space when it works on fewer rows. */
#pragma once

#include "advice/draft.h"

/* The tensor must be scratch, and `share` is the part of its rows that are left. */
void scratch_shrink(struct draft *draft, const struct tensor *scratch, double share);
