#include "capture/backends/torch/birth.h"

#include "capture/backends/torch/autograd.h"
#include "capture/backends/torch/calls.h"
#include "capture/backends/torch/shapes.h"

const struct tensor_birth *birth_gather(struct gathered_birth *room, uint64_t address) {
    if (recorder_choices()->no_tensor_facts)
        return NULL;
    job_has_tensor();
    struct tensor_birth *birth = &room->birth;
    *birth = (struct tensor_birth){.form = shapes_take(address), .module_keys = room->module_keys};
    if (!job_is_followed())
        return birth;
    birth->module_key_count = job_nearest_modules(room->module_keys);
    if (job_graph_task() >= 0) {
        /* Checkpointing runs a module's forward again. But a module may also be around the whole backward pass. */
        bool is_recomputed = birth->module_key_count && room->module_keys[0] != autograd_module_around();
        birth->phase = is_recomputed ? JOB_FORWARD : JOB_BACKWARD;
        if (!is_recomputed)
            birth->module = autograd_module();
    } else if (job_is_in_optimizer() && job_phase() == JOB_OPTIMIZER && !birth->module_key_count) {
        birth->phase = JOB_OPTIMIZER;
    } else if (birth->module_key_count) {
        birth->phase = JOB_FORWARD;
        if (job_phase() != JOB_FORWARD)
            calls_catch_up();
    }
    return birth;
}
