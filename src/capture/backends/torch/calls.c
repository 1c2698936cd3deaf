/* The first statement of Module._call_impl asks whether TorchScript is tracing. That question is our sign that a module
 * has been called: it comes on any thread, with the GIL held and no other lock. A Python hook on modules would change
 * what torch.compile does. */
#include "capture/backends/torch/calls.h"

#include <limits.h>

#include "capture/backends/torch/census.h"
#include "capture/backends/torch/forward.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/job.h"
#include "capture/stacks/python.h"

#define TRACING_STATE "_ZN5torch3jit6tracer15getTracingStateEv"

/* The interpreter may move a call by a few instructions as it specializes it. */
enum { OFFSET_SLACK_BYTES = 16, MOST_NESTED_CALLS = 256 };

/* The outermost module whose call this thread last saw begin. */
static THREAD_LOCAL const void *latest_outermost;

/* Operators ask the same question, and that frame is the innermost for them too if a module's forward is native. */
static bool is_entering_module(void) {
    static atomic_int first_offset = INT_MAX;
    int offset = python_offset_in(PYTHON_FUNCTION("Module._call_impl"));
    if (offset < 0)
        return false;
    if (offset < first_offset)
        first_offset = offset;
    return offset <= first_offset + OFFSET_SLACK_BYTES;
}

static NOT_INLINED void enter_module(void) {
    const void *frames[2];
    bool is_outermost = python_find_calls(PYTHON_FUNCTION(JOB_MODULE_CALL), frames, 2) == 1;
    /* Checkpointing calls modules again in the backward pass. */
    if (!is_outermost || job_graph_task() >= 0 || job_is_compiling())
        return;
    latest_outermost = python_local(frames[0], 0);
    enum called_module called = census_of_call(frames[0]);
    if (called == CALLED_HELPER)
        return;
    uint64_t key = (uintptr_t)latest_outermost;
    holders_model_called(key);
    unsigned flags = 0;
    if (called == CALLED_MODEL_IN_TRAINING)
        flags = PHASE_IS_TRAINING;
    else if (called == CALLED_MODEL_THAT_DECODES)
        flags = PHASE_DECODES;
    job_begin_phase(JOB_FORWARD, flags, recorder_find_module(&key, 1));
}

EXPORTED EVERY_EVENT const void *tracing_state(void) __asm__(TRACING_STATE);
const void *tracing_state(void) {
    DECLARE_REAL(tracing_state, TRACING_STATE);
    if (job_is_followed() && is_entering_module())
        enter_module();
    return real();
}

/* A module that was compiled in place, with its `compile` method, never runs that statement. */
NOT_INLINED void calls_catch_up(void) {
    const void *frames[MOST_NESTED_CALLS];
    size_t count = python_find_calls(PYTHON_FUNCTION(JOB_MODULE_CALL), frames, MOST_NESTED_CALLS);
    const void *outermost = count ? python_local(frames[count - 1], 0) : NULL;
    if (!outermost || outermost == latest_outermost)
        return;
    uint64_t key = (uintptr_t)outermost;
    module_ref module = recorder_find_module(&key, 1);
    if (!module)
        census_of_everything_soon();
    job_begin_phase(JOB_FORWARD, 0, module);
}
