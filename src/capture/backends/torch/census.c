#include "capture/backends/torch/census.h"

#include <string.h>

#include "capture/backends/torch/agent.h"
#include "capture/backends/torch/job.h"
#include "capture/recorder/walks.h"
#include "capture/stacks/python.h"

#define FOR_PYTHON(function) ((unsigned long long)(uintptr_t)(function))

/* `names` are `count` texts, one after another. Writes the places of the blocks that lack a shape over the first of the
 * addresses, and gives their number. */
static size_t set_uses(enum tensor_use use, size_t count, uint64_t *addresses, const uint64_t *module_keys,
                       const char *names) {
    size_t shapeless = 0;
    for (size_t i = 0; i < count; i++) {
        if (addresses[i] && recorder_tensor_use(addresses[i], use, *names ? names : NULL, module_keys[i]))
            addresses[shapeless++] = i;
        names += strlen(names) + 1;
    }
    return shapeless;
}

static void set_form(uint64_t address, const int64_t *sizes, size_t count, const char *element_type) {
    struct tensor_form form = {.shape = shape_pack(sizes, count),
                               .element_type = (uint8_t)element_type_named(element_type)};
    recorder_tensor_form(address, &form);
}

/* The callback of a weak reference, which is given that reference. */
static void forget_module(uint64_t key, const void *reference) {
    (void)reference;
    recorder_forget_module(key);
}

/* The GIL is held. */
static bool start(void) {
    static unsigned started_generation_plus_one;
    if (started_generation_plus_one == job_generation() + 1)
        return true;
    if (agent_call("census", "start", "(KKKKKK)", FOR_PYTHON(set_uses), FOR_PYTHON(set_form),
                   FOR_PYTHON(recorder_name_module), FOR_PYTHON(forget_module), FOR_PYTHON(recorder_block_bytes),
                   FOR_PYTHON(recorder_list_large_blocks)) < 0)
        return false;
    started_generation_plus_one = job_generation() + 1;
    return true;
}

struct call {
    const void *frame;
    long result;
};

static void count_call(void *argument) {
    struct call *call = argument;
    if (start())
        call->result = agent_call("census", "module_called", "(OOO)", python_local(call->frame, 0),
                                  python_local(call->frame, 1), python_local(call->frame, 2));
}

enum called_module census_of_call(const void *frame) {
    struct call call = {.frame = frame, .result = -1};
    agent_run_now(count_call, &call);
    return call.result < 0 ? CALLED_MODEL : (enum called_module)call.result;
}

static void call_by_name(void *function) {
    if (start())
        agent_call("census", function, "()");
}

void census_after_backward(void) {
    if (python_has_frames())
        agent_run_now(call_by_name, "backward_ended");
}

static void count_optimizer(void *unused) {
    (void)unused;
    if (start())
        agent_call("census", "optimizer_stepped", "(i)", recorder_optimizer_kept_tensors());
}

void census_after_optimizer(void) {
    if (python_has_frames())
        agent_run_now(count_optimizer, NULL);
}

void census_of_everything(void) {
    if (job_wants_facts())
        call_by_name("count_if_affordable");
}

void census_of_everything_now(void) {
    if (job_wants_facts())
        call_by_name("count_everything");
}

static void count_if_affordable(void *unused) {
    (void)unused;
    census_of_everything();
}

void census_of_everything_soon(void) {
    static struct agent_errand errand = {.task = count_if_affordable};
    agent_run_soon(&errand);
}
