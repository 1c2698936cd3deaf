/* What part each of a job's models plays in its training, as a student and its teacher do. */
#pragma once

#include "advice/run.h"

struct model_role {
    bool is_trained;   /* it has gradients or optimizer state */
    bool has_backward; /* a backward pass ran through it */
    bool was_in_training_mode;
    bool has_layers; /* it ran the members of a list of modules */
};

/* To be looked up by the model of any of the run's passes or tensors. They live as long as the subject's arena. */
const struct model_role *models_find_roles(const struct run *run);

/* Whether nothing in the run shows that training needs the model's graph. */
static inline bool model_is_bystander(const struct model_role *role) {
    return !role->is_trained && !role->has_backward && !role->was_in_training_mode;
}

/* As in "train.py:12": the innermost line of the job's own that leads to the stack's model. NULL if there is none.
 * `is_avoided` is NULL, or has a truth for each frame. */
const char *models_name_call(const struct run *run, stack_id stack, const bool *is_avoided);
