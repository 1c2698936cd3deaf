/* Carries a run on past the allocation that failed, as far as the finding of that failure extrapolates. */
#pragma once

#include "advice/forms.h"

/* Adds tensors to the run's last pass, and moves its end. */
void unfinished_carry_on(struct run *run, struct forms *forms);
