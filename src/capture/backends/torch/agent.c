#include "capture/backends/torch/agent.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/text.h"
#include "capture/backends/torch/collector.h"
#include "capture/backends/torch/gradients.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/cpython.h"

EMBED(package_source, "src/python/memprof/_agent/__init__.py");
EMBED(stillness_source, "src/python/memprof/_agent/stillness.py");
EMBED(tensors_source, "src/python/memprof/_agent/tensors.py");
EMBED(moments_source, "src/python/memprof/_agent/moments.py");
EMBED(uses_source, "src/python/memprof/_agent/uses.py");
EMBED(models_source, "src/python/memprof/_agent/models.py");
EMBED(blocks_source, "src/python/memprof/_agent/blocks.py");
EMBED(census_source, "src/python/memprof/_agent/census.py");
EMBED(operators_source, "src/python/memprof/_operators.py");
EMBED(peek_source, "src/python/memprof/_agent/peek.py");
EMBED(paths_source, "src/python/memprof/_agent/paths.py");
EMBED(graphs_source, "src/python/memprof/_agent/graphs.py");
EMBED(roots_source, "src/python/memprof/_agent/roots.py");
EMBED(sweep_source, "src/python/memprof/_agent/sweep.py");
EMBED(earlier_source, "src/python/memprof/_agent/earlier.py");
EMBED(walk_source, "src/python/memprof/_agent/walk.py");
EMBED(holders_source, "src/python/memprof/_agent/holders.py");

/* A file may import those before it. Each is loaded when it, or one after it, is first called. */
static const struct {
    const char *name, *path, *source;
} files[] = {
    {"stillness", "memprof/_agent/stillness.py", stillness_source},
    {"tensors", "memprof/_agent/tensors.py", tensors_source},
    {"moments", "memprof/_agent/moments.py", moments_source},
    {"blocks", "memprof/_agent/blocks.py", blocks_source},
    {"uses", "memprof/_agent/uses.py", uses_source},
    {"models", "memprof/_agent/models.py", models_source},
    {"census", "memprof/_agent/census.py", census_source},
    {"operators", "memprof/_operators.py", operators_source},
    {"peek", "memprof/_agent/peek.py", peek_source},
    {"paths", "memprof/_agent/paths.py", paths_source},
    {"graphs", "memprof/_agent/graphs.py", graphs_source},
    {"roots", "memprof/_agent/roots.py", roots_source},
    {"sweep", "memprof/_agent/sweep.py", sweep_source},
    {"walk", "memprof/_agent/walk.py", walk_source},
    {"holders", "memprof/_agent/holders.py", holders_source},
    {"earlier", "memprof/_agent/earlier.py", earlier_source},
};

enum { FILE_INPUT = 257 };

struct exception {
    void *type, *value, *traceback;
};

/* But for `has_python`, the GIL guards these. */
static struct {
    atomic_bool has_python;
    bool is_loading, is_broken;
    void *package, *set_eval_frame;
    size_t loaded_files;
} agent;

static THREAD_LOCAL bool is_running;
/* What the program raised while this thread's task ran. */
static THREAD_LOCAL struct exception raised;

static struct exception take_exception(void) {
    struct exception exception;
    cpython.PyErr_Fetch(&exception.type, &exception.value, &exception.traceback);
    return exception;
}

static void set_exception(struct exception exception) {
    cpython.PyErr_Restore(exception.type, exception.value, exception.traceback);
}

/* ---- Loading and calling ---- */

static bool load_package(void) {
    void *code = cpython.Py_CompileString(package_source, "memprof/_agent/__init__.py", FILE_INPUT);
    if (code)
        agent.package = cpython.PyImport_ExecCodeModule("_memprof_agent", code);
    cpython.Py_DecRef(code);
    return agent.package && gradients_offer_guard(agent.package);
}

static bool load_files(size_t count) {
    if (!agent.package && !load_package())
        return false;
    for (; agent.loaded_files < count; agent.loaded_files++) {
        size_t next = agent.loaded_files;
        void *result = cpython.PyObject_CallMethod(agent.package, "load", "sss", files[next].name, files[next].source,
                                                   files[next].path);
        if (!result)
            return false;
        cpython.Py_DecRef(result);
    }
    return true;
}

static void explain_failed_load(const char *file) {
    struct exception exception = take_exception();
    if (!cpython.PyErr_GivenExceptionMatches(exception.type, *cpython.exception_class)) {
        raised = exception;
        return;
    }
    set_exception(exception);
    cpython.PyErr_Clear();
    agent.is_broken = true;
    recorder_note(
        "Tensors have no modules, roles or holders: memprof's %s.py does not load in this release of PyTorch. "
        "Upgrade memprof.",
        file);
}

static bool load(const char *file) {
    size_t index = 0;
    while (index + 1 < COUNT_OF(files) && !text_is(files[index].name, file))
        index++;
    if (index < agent.loaded_files)
        return true;
    /* Loading lets other threads run, and one of them may come here. */
    if (agent.is_loading || agent.is_broken)
        return false;
    agent.is_loading = true;
    bool is_loaded = load_files(index + 1);
    agent.is_loading = false;
    if (!is_loaded)
        explain_failed_load(files[agent.loaded_files].name);
    return is_loaded;
}

long agent_call(const char *file, const char *function, const char *format, ...) {
    if (raised.type || !load(file))
        return -1;
    va_list values;
    va_start(values, format);
    void *arguments = cpython.Py_VaBuildValue(format, values);
    va_end(values);
    void *result = NULL;
    if (arguments)
        result = cpython.PyObject_CallMethod(agent.package, "call", "ssO", file, function, arguments);
    if (!result)
        raised = take_exception();
    long number = result ? cpython.PyLong_AsLong(result) : -1;
    if (result && number == -1) {
        cpython.PyErr_Clear();
        const char *reason = cpython.PyUnicode_AsUTF8(result);
        if (reason)
            recorder_note("Some tensors may lack a module, a role or a holder: memprof met a %s.", reason);
        cpython.PyErr_Clear();
    }
    cpython.Py_DecRef(arguments);
    cpython.Py_DecRef(result);
    return number;
}

/* ---- Running a task ---- */

/* NULL while `import torch` has not got far enough. The last thing that it needs is among the last to be imported. */
static void *find_set_eval_frame(void) {
    static const char *const path[] = {"_C", "_dynamo", "eval_frame", "set_eval_frame", NULL};
    return cpython_module("torch.compiler") ? cpython_attribute_at("torch", path) : NULL;
}

/* Dynamo would compile our functions if they ran inside a compiled region. This is how PyTorch itself turns it off, and
 * it must be done before the first Python frame. Gives what was set before. */
static void *swap_compiler(void *compiler) {
    void *before = cpython.PyObject_CallFunction(agent.set_eval_frame, "(O)", compiler);
    cpython.PyErr_Clear();
    return before;
}

/* The thread has the GIL. */
static bool run(agent_task *task, void *argument) {
    struct exception pending = take_exception();
    if (!agent.set_eval_frame)
        agent.set_eval_frame = find_set_eval_frame();
    void *compiler = agent.set_eval_frame ? swap_compiler(cpython.none) : NULL;
    if (compiler) {
        is_running = true;
        bool was_collecting = cpython.PyGC_Disable();
        int *new_objects = collector_counter();
        int jobs_new_objects = new_objects ? *new_objects : 0;
        if (cpython.stop_tracing)
            cpython.stop_tracing(cpython.PyThreadState_Get());
        task(argument);
        if (cpython.resume_tracing)
            cpython.resume_tracing(cpython.PyThreadState_Get());
        if (new_objects)
            *new_objects = jobs_new_objects;
        if (was_collecting)
            cpython.PyGC_Enable();
        is_running = false;
        cpython.Py_DecRef(swap_compiler(compiler));
        cpython.Py_DecRef(compiler);
    }
    set_exception(pending);
    return compiler != NULL;
}

/* A pending call. */
static int raise_again(void *unused) {
    (void)unused;
    if (!raised.type || is_running)
        return 0;
    set_exception(raised);
    raised = (struct exception){0};
    return -1;
}

/* Only the main thread runs signal handlers and pending calls. Another can only have been sent an exception's class. */
static void pass_exception_on(void) {
    if (syscall(SYS_gettid) == getpid() && cpython.Py_AddPendingCall(raise_again, NULL) == 0)
        return;
    cpython.PyThreadState_SetAsyncExc(cpython.PyThread_get_thread_ident(), raised.type);
    cpython.Py_DecRef(raised.type);
    cpython.Py_DecRef(raised.value);
    cpython.Py_DecRef(raised.traceback);
    raised = (struct exception){0};
}

static bool python_is_usable(void) {
    return agent.has_python && cpython.Py_IsInitialized() && !cpython.is_finalizing();
}

bool agent_run_now(agent_task *task, void *argument) {
    if (is_running || raised.type || !python_is_usable())
        return false;
    KEEP_ERRNO;
    int state = cpython.PyGILState_Ensure();
    bool has_run = run(task, argument);
    if (raised.type)
        pass_exception_on();
    cpython.PyGILState_Release(state);
    return has_run;
}

/* A pending call. One that comes up inside another task is dropped, since whoever wants it asks again. */
static int run_errand(void *argument) {
    struct agent_errand *errand = argument;
    if (!is_running && python_is_usable())
        run(errand->task, NULL);
    errand->is_pending = false;
    return raise_again(NULL);
}

NOT_INLINED void agent_run_soon(struct agent_errand *errand) {
    if (errand->is_pending || !python_is_usable() || atomic_exchange(&errand->is_pending, true))
        return;
    if (cpython.Py_AddPendingCall(run_errand, errand) != 0)
        errand->is_pending = false;
}

bool agent_is_running(void) {
    return is_running;
}

void agent_find_python(void) {
    agent.has_python = cpython_find();
}
