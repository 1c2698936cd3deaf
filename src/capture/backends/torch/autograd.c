/* Each node takes a sequence number as it is made, which is when we note its module, and has it when it runs. */
#include "capture/backends/torch/autograd.h"

#include "capture/backends/torch/census.h"
#include "capture/backends/torch/forward.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/shapes.h"
#include "capture/recorder/waits.h"

#define NEXT_NUMBER "_ZN2at15sequence_number17get_and_incrementEv"
#define SAVE "_ZN5torch8autograd13SavedVariableC1ERKN2at6TensorEbb"
#define EVALUATE                                                                                                       \
    "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_"                    \
    "11InputBufferERKS2_INS0_10ReadyQueueEE"
#define EXECUTE "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_EEbbbS7_"
#define EXECUTE_WITH_SWITCH EXECUTE "b"

/* ---- The module of each node ---- */

/* A node that is older than this many others has no module. */
enum { KEPT_NODES = 1 << 17 };

struct made_node {
    uint32_t number_plus_one; /* its low bits */
    module_ref module;
    uint32_t passes; /* how many backward passes had begun */
    int32_t graph_task;
};

/* Each thread counts from 0, and a GPU's backward pass has a thread of its own, which makes nodes too when it
 * recomputes. So those are kept apart. Several threads that run forward passes at once may get each other's. */
static struct made_node made_in_forward[KEPT_NODES], made_in_backward[KEPT_NODES];
static atomic_uint passes;

static THREAD_LOCAL module_ref running_module;
static THREAD_LOCAL uint64_t key_around;

static void note_node(uint64_t number) {
    uint64_t keys[JOB_NEAREST_MODULES];
    size_t count = job_nearest_modules(keys);
    struct made_node node = {.number_plus_one = (uint32_t)number + 1 + job_generation() * KEPT_NODES,
                             .module = recorder_find_module(keys, count),
                             .passes = passes,
                             .graph_task = job_graph_task()};
    if (node.graph_task < 0) {
        made_in_forward[number % KEPT_NODES] = node;
        return;
    }
    if (!node.module)
        node.module = running_module;
    made_in_backward[number % KEPT_NODES] = node;
}

static struct made_node find_node(const struct made_node *table, uint64_t number) {
    struct made_node node = table[number % KEPT_NODES];
    bool is_it = node.number_plus_one == (uint32_t)number + 1 + job_generation() * KEPT_NODES;
    return is_it ? node : (struct made_node){0};
}

static module_ref module_of(const union torch_node *node) {
    uint64_t number = node->shared.self == node ? node->shared.sequence_number : node->intrusive.sequence_number;
    struct made_node forward = find_node(made_in_forward, number);
    struct made_node backward = find_node(made_in_backward, number);
    /* A graph never runs the nodes that it makes itself. Of the others, the newer is the one that is alive. */
    bool is_of_this_graph = backward.passes == passes && backward.graph_task == job_graph_task();
    return backward.passes > forward.passes && !is_of_this_graph ? backward.module : forward.module;
}

module_ref autograd_module(void) {
    return running_module;
}

uint64_t autograd_module_around(void) {
    return key_around;
}

EXPORTED EVERY_EVENT uint64_t next_number(void) __asm__(NEXT_NUMBER);
uint64_t next_number(void) {
    DECLARE_REAL(next_number, NEXT_NUMBER);
    uint64_t number = real();
    if (job_is_followed())
        note_node(number);
    return number;
}

EXPORTED EVERY_EVENT void evaluate(void *engine, void *graph_task, const union torch_node *node, void *inputs,
                                   void *queue) __asm__(EVALUATE);
void evaluate(void *engine, void *graph_task, const union torch_node *node, void *inputs, void *queue) {
    DECLARE_REAL(evaluate, EVALUATE);
    running_module = job_is_followed() ? module_of(node) : 0;
    real(engine, graph_task, node, inputs, queue);
    running_module = 0;
}

/* ---- What is saved ---- */

/* A SavedVariable starts with its tensor, which is this one if a hook has packed it away, as checkpointing does. */
static const void *undefined_tensor(void) {
    static const void *_Atomic singleton;
    if (!singleton)
        singleton = forward_symbol("_ZN3c1019UndefinedTensorImpl10_singletonE");
    return singleton;
}

EXPORTED EVERY_EVENT void save(void *saved, struct torch_tensor *const *tensor, bool is_output,
                               bool is_view) __asm__(SAVE);
void save(void *saved, struct torch_tensor *const *tensor, bool is_output, bool is_view) {
    DECLARE_REAL(save, SAVE);
    uint64_t address = job_is_followed() ? shapes_block_of(*tensor) : 0;
    real(saved, tensor, is_output, is_view);
    if (address)
        recorder_tensor_saved(address, *(const void **)saved != undefined_tensor());
}

/* ---- Whole passes ---- */

/* A std::vector, which is returned through a pointer as this is, and does not mind being moved. */
struct gradients {
    void *words[3];
};

struct pass {
    bool is_outermost;
    module_ref outer_module; /* of the node that it runs inside, as under reentrant checkpointing */
};

static struct pass begin_pass(void) {
    struct pass pass = {.is_outermost = job_is_followed() && job_graph_task() < 0 && !job_is_compiling(),
                        .outer_module = running_module};
    if (pass.is_outermost) {
        passes++;
        pass.outer_module = 0;
        uint64_t keys[JOB_NEAREST_MODULES];
        key_around = job_nearest_modules(keys) ? keys[0] : 0;
        job_begin_phase(JOB_BACKWARD, 0, 0);
    }
    return pass;
}

/* The caller is about to take the GIL itself, so the agent may. */
static void end_pass(struct pass pass) {
    running_module = pass.outer_module;
    if (!pass.is_outermost)
        return;
    census_after_backward();
    holders_backward_ended();
    if (key_around)
        job_begin_phase(JOB_FORWARD, PHASE_GOES_ON, 0);
    else if (job_is_in_optimizer())
        job_begin_phase(JOB_OPTIMIZER, PHASE_GOES_ON, 0);
    else
        job_begin_phase(JOB_BETWEEN_PHASES, 0, 0);
}

EXPORTED struct gradients execute(void *engine, void *roots, void *inputs, bool keeps_graph, bool makes_graph,
                                  bool accumulates, void *outputs) __asm__(EXECUTE);
struct gradients execute(void *engine, void *roots, void *inputs, bool keeps_graph, bool makes_graph, bool accumulates,
                         void *outputs) {
    DECLARE_REAL(execute, EXECUTE);
    struct pass pass = begin_pass();
    struct gradients result = real(engine, roots, inputs, keeps_graph, makes_graph, accumulates, outputs);
    end_pass(pass);
    return result;
}

/* Later releases have one more argument. */
EXPORTED struct gradients execute_with_switch(void *engine, void *roots, void *inputs, bool keeps_graph,
                                              bool makes_graph, bool accumulates, void *outputs,
                                              bool is_strict) __asm__(EXECUTE_WITH_SWITCH);
struct gradients execute_with_switch(void *engine, void *roots, void *inputs, bool keeps_graph, bool makes_graph,
                                     bool accumulates, void *outputs, bool is_strict) {
    DECLARE_REAL(execute_with_switch, EXECUTE_WITH_SWITCH);
    struct pass pass = begin_pass();
    struct gradients result = real(engine, roots, inputs, keeps_graph, makes_graph, accumulates, outputs, is_strict);
    end_pass(pass);
    return result;
}
