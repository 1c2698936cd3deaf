/* The cheapest set of remedies with which a run fits. */
#pragma once

#include "advice/trial.h"

/* `chosen` has one truth for each remedy, and gets the set. If none fits by that standard, the result is false, and the
 * set is the one with the lowest peak that was found. */
bool plan_find(struct trial *trial, enum standard standard, bool *chosen);

/* How many remedies, from this one on, are degrees of one change. */
size_t plan_count_degrees(const struct remedies *remedies, size_t first);
/* Chooses the mildest of those degrees with which the set fits, and gives whether there is one. If there is none, the
 * strongest is left chosen. `peak_bytes` gets the peak with what is chosen. */
bool plan_choose_degree(struct trial *trial, enum standard standard, size_t first, bool *chosen, uint64_t *peak_bytes);
