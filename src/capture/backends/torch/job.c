#include "capture/backends/torch/job.h"

#include "capture/backends/torch/agent.h"
#include "capture/backends/torch/forward.h"
#include "capture/stacks/python.h"

static struct {
    atomic_bool has_tensor;
    atomic_uint generation;
    _Atomic enum job_phase phase;
    int (*_Atomic graph_task)(void);
} job;

static THREAD_LOCAL unsigned open_optimizers;

bool job_wants_facts(void) {
    return !recorder_choices()->no_tensor_facts && recorder_backend_chosen("torch");
}

bool job_is_followed(void) {
    return job.has_tensor && recorder_is_recording() && !agent_is_running();
}

void job_has_tensor(void) {
    if (job.has_tensor)
        return;
    job.graph_task = forward_symbol("_ZN5torch8autograd25get_current_graph_task_idEv");
    job.has_tensor = true;
}

unsigned job_generation(void) {
    return job.generation;
}

void job_forked(void) {
    job.has_tensor = false;
    job.generation++;
    job.phase = JOB_BETWEEN_PHASES;
}

int job_graph_task(void) {
    int (*graph_task)(void) = job.graph_task;
    return graph_task ? graph_task() : -1;
}

bool job_is_compiling(void) {
    const void *frame;
    return python_find_calls(PYTHON_FUNCTION("_compile.<locals>.compile_inner"), &frame, 1) != 0;
}

size_t job_nearest_modules(uint64_t keys[JOB_NEAREST_MODULES]) {
    const void *frames[JOB_NEAREST_MODULES];
    size_t count = python_find_calls(PYTHON_FUNCTION(JOB_MODULE_CALL), frames, 1);
    /* The outer ones only stand in for a module that has no name. */
    if (count && !recorder_peek_module((uintptr_t)python_local(frames[0], 0)))
        count = python_find_calls(PYTHON_FUNCTION(JOB_MODULE_CALL), frames, JOB_NEAREST_MODULES);
    for (size_t i = 0; i < count; i++)
        keys[i] = (uintptr_t)python_local(frames[i], 0);
    return count;
}

enum job_phase job_phase(void) {
    return job.phase;
}

void job_begin_phase(enum job_phase phase, unsigned flags, module_ref module) {
    job.phase = phase;
    recorder_begin_phase(phase, flags, module);
}

void job_enter_optimizer(void) {
    open_optimizers++;
    if (open_optimizers == 1)
        job_begin_phase(JOB_OPTIMIZER, 0, 0);
}

void job_leave_optimizer(void) {
    if (!open_optimizers)
        return;
    open_optimizers--;
    if (!open_optimizers)
        job_begin_phase(JOB_BETWEEN_PHASES, PHASE_ENDS_OPTIMIZER, 0);
}

bool job_is_in_optimizer(void) {
    return open_optimizers != 0;
}
