#include "advice/teachers.h"

#include <string.h>

/* The second model of a class is named as in "Net #2". */
static bool are_of_one_class(const struct profile *profile, text_id one, text_id other) {
    const char *name = profile_text(profile, one), *other_name = profile_text(profile, other);
    size_t length = strcspn(name, " ");
    return length == strcspn(other_name, " ") && strncmp(name, other_name, length) == 0;
}

/* A whole step went by, whose backward pass is seen to have run through another model and not through this one. */
static bool was_passed_over(const struct run *run, const struct model_role *roles, const struct pass *pass) {
    const struct pass *backward = run_next_in_step(run, pass, JOB_BACKWARD);
    if (!backward || !run_next_in_step(run, backward, JOB_OPTIMIZER))
        return false;
    each_tensor_of(tensor, run, backward) {
        if (tensor_model(tensor) && tensor_is_of_data(tensor) && roles[tensor_model(tensor)].is_trained)
            return true;
    }
    return false;
}

/* With no whole step to go by, the model must come before all that train, or its input might be their result. And one
 * of those must be of its class, or it might be a backbone that was left in evaluation mode and is meant to learn. */
static bool comes_before_its_student(const struct run *run, const struct model_role *roles, const struct pass *pass) {
    bool has_student = false;
    vec_each (other, &run->passes) {
        if (other->step_start != pass->step_start || !other->model || model_is_bystander(&roles[other->model]))
            continue;
        if (other < pass)
            return false;
        has_student |= other->is_in_training_mode && are_of_one_class(run->subject->profile, pass->model, other->model);
    }
    return has_student;
}

bool teachers_is_called_in(const struct run *run, const struct model_role *roles, const struct pass *pass) {
    if (!pass->model || !pass->is_in_training_step || !model_is_bystander(&roles[pass->model]))
        return false;
    if (was_passed_over(run, roles, pass))
        return true;
    return run->failure && !run->failure->finished_steps && comes_before_its_student(run, roles, pass);
}

static bool has_other_model(const struct run *run, text_id model) {
    vec_each (tensor, &run->tensors)
        if (tensor->category == CATEGORY_PARAMETERS && tensor_model(tensor) && tensor_model(tensor) != model)
            return true;
    return false;
}

static bool keeps_graph(const struct run *run, const struct pass *pass) {
    each_tensor_of(tensor, run, pass) {
        if (tensor->is_saved && tensor->freed == TICK_NEVER)
            return true;
    }
    return false;
}

bool teachers_leave_need_unknown(const struct run *run) {
    if (!run->failure || run->failure->finished_steps || !failure_is_of_size(run->failure))
        return false;
    const struct model_role *roles = models_find_roles(run);
    vec_each (pass, &run->passes) {
        if (!pass->model || !model_is_bystander(&roles[pass->model]))
            continue;
        bool lacks_loss = pass->is_in_training_step && run->failure->phase == JOB_FORWARD;
        if (lacks_loss || (keeps_graph(run, pass) && has_other_model(run, pass->model)))
            return true;
    }
    return false;
}
