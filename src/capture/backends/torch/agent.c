/* Hooks cannot take the GIL, but may ask the interpreter for a pending call, which its main thread makes between two
 * instructions. All of these functions are in CPython's stable ABI. */
#include "capture/backends/torch/agent.h"

#include "base/embed.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/loader.h"

EMBED(agent_source, "src/python/memprof/_operators.py");

enum { FILE_INPUT = 257, AGENT_SWITCHES = TRACE_OPERATORS | TRACE_SHAPES | TRACE_FLOPS | TRACE_MODULES | TRACE_STEPS };

#define PYTHON_CALLS(CALL)                                                                                             \
    CALL(int, Py_IsInitialized, void)                                                                                  \
    CALL(int, Py_AddPendingCall, int (*)(void *), void *)                                                              \
    CALL(void *, Py_CompileString, const char *, const char *, int)                                                    \
    CALL(void *, PyImport_ExecCodeModule, const char *, void *)                                                        \
    CALL(void *, PyObject_CallMethod, void *, const char *, const char *, ...)                                         \
    CALL(long, PyLong_AsLong, void *)                                                                                  \
    CALL(void, Py_DecRef, void *)

static struct {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    PYTHON_CALLS(DECLARE)
} python;

static struct {
    atomic_bool has_python, is_pending;
    atomic_uint applied;
    void *module;
} agent;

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

/* The agent catches its own errors, so one that gets here is the program's, such as KeyboardInterrupt. */
static int run_agent(void *unused) {
    (void)unused;
    if (!agent.module) {
        void *code = python.Py_CompileString(agent_source, "memprof/_operators.py", FILE_INPUT);
        if (code)
            agent.module = python.PyImport_ExecCodeModule("_memprof_agent", code);
        python.Py_DecRef(code);
    }
    unsigned switches = wanted();
    void *done = NULL;
    if (agent.module)
        done = python.PyObject_CallMethod(agent.module, "follow", "IKK", switches,
                                          (unsigned long long)(uintptr_t)add_operator,
                                          (unsigned long long)(uintptr_t)on_optimizer_step);
    if (done && python.PyLong_AsLong(done))
        agent.applied = switches;
    python.Py_DecRef(done);
    agent.is_pending = false;
    return done ? 0 : -1;
}

void agent_follow(void) {
    if (wanted() == agent.applied || !agent.has_python || !python.Py_IsInitialized())
        return;
    if (atomic_exchange(&agent.is_pending, true))
        return;
    if (python.Py_AddPendingCall(run_agent, NULL) != 0)
        agent.is_pending = false;
}

void agent_find_python(void) {
    void *program = loader_open(NULL);
    bool found = true;
#define FIND(result, name, ...)                                                                                        \
    python.name = loader_symbol(program, #name);                                                                       \
    found &= python.name != NULL;
    PYTHON_CALLS(FIND)
    agent.has_python = found;
}
