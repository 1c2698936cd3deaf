#include "advice/models.h"

#include "advice/layers.h"
#include "base/text.h"
#include "frameworks/recognize.h"

const struct model_role *models_find_roles(const struct run *run) {
    text_id last = 0;
    vec_each (pass, &run->passes)
        last = GREATER(last, pass->model);
    vec_each (tensor, &run->tensors)
        last = GREATER(last, tensor_model(tensor));
    struct model_role *roles = arena_array(run->subject->arena, struct model_role, (size_t)last + 1);
    vec_each (pass, &run->passes)
        roles[pass->model].was_in_training_mode |= pass->is_in_training_mode;
    vec_each (tensor, &run->tensors) {
        struct model_role *role = &roles[tensor_model(tensor)];
        role->is_trained |= tensor->category == CATEGORY_GRADIENTS || tensor->category == CATEGORY_OPTIMIZER_STATE;
        role->has_backward |= tensor->phase == JOB_BACKWARD;
        role->has_layers = role->has_layers || (tensor_is_of_data(tensor) && layer_place_of(tensor, 1).list);
    }
    return roles;
}

static bool is_modules_call(const struct profile *profile, frame_id frame) {
    return recognize_traits(profile, profile_frame(profile, frame)) & IN_MODULE_CALL;
}

const char *models_name_call(const struct run *run, stack_id stack, const bool *is_avoided) {
    const struct profile *profile = run->subject->profile;
    const struct frame *call = NULL;
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = profile_frame(profile, frames.ids[i]);
        if (is_modules_call(profile, frames.ids[i]))
            call = NULL;
        else if (!call && (frame->flags & FRAME_PYTHON) && !(is_avoided && is_avoided[frames.ids[i]]) &&
                 recognize_role(profile, frame) == ROLE_OWN)
            call = frame;
    }
    if (!call)
        return NULL;
    return arena_format(run->subject->arena, "%s:%u", text_base_name(profile_text(profile, call->file)), call->line);
}
