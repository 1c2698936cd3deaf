#include "capture/backends/torch/operators.h"

#include "capture/backends/torch/agent.h"
#include "capture/recorder/recorder.h"

enum { AGENT_SWITCHES = TRACE_OPERATORS | TRACE_SHAPES | TRACE_FLOPS | TRACE_MODULES | TRACE_STEPS };

static atomic_uint applied;

static unsigned wanted(void) {
    return recorder_switches() & AGENT_SWITCHES;
}

static unsigned on_optimizer_step(void) {
    recorder_optimizer_stepped();
    return wanted();
}

static void add_operator(const char *name, uint64_t start_ns, uint64_t end_ns, const char *const *metadata) {
    recorder_activity(&(struct activity){
        .kind = SPAN_OPERATOR, .name = name, .start_ns = start_ns, .end_ns = end_ns, .metadata = metadata});
}

static void apply_switches(void *unused) {
    (void)unused;
    unsigned switches = wanted();
    if (agent_call("operators", "follow", "(IKK)", switches, (unsigned long long)(uintptr_t)add_operator,
                   (unsigned long long)(uintptr_t)on_optimizer_step) > 0)
        applied = switches;
}

void operators_follow(void) {
    static struct agent_errand errand = {.task = apply_switches};
    if (wanted() != applied)
        agent_run_soon(&errand);
}
