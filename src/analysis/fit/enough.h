/* Whether a run that is still going has made the steps that a forecast needs. */
#pragma once

#include "analysis/subject.h"

bool enough_steps_are_over(const struct subject *subject, uint64_t wanted);
