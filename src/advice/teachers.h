/* Models that a training step only consults, such as a teacher, and that keep a graph for nothing. */
#pragma once

#include "advice/models.h"

/* Whether the pass calls a model that is sure enough to need no graph. docs/advise.md gives the rules. */
bool teachers_is_called_in(const struct run *run, const struct model_role *roles, const struct pass *pass);

/* Whether the first step failed after a call of what may be a teacher. Its student's pass, the loss that compares the
 * two, and a graph that stays on into the next step are then all beyond what the run shows. */
bool teachers_leave_need_unknown(const struct run *run);
