/* Runs our Python code, src/python/memprof/_agent/, inside the job. The job must not notice: while that code runs,
 * torch.compile, tracers and the garbage collector are set aside, and an exception of the program's, such as
 * KeyboardInterrupt, is raised again in the program afterwards. */
#pragma once

#include <stdbool.h>

/* Before any other call. */
void agent_find_python(void);

/* Work that makes its calls with agent_call. */
typedef void agent_task(void *argument);

/* Runs it on this thread, and takes the GIL for that. So the thread must hold no lock that a holder of the GIL could
 * be waiting for. False if Python is absent or shutting down, or if this thread is already in a task. */
bool agent_run_now(agent_task *task, void *argument);

/* A task that can be asked for from anywhere. It must last, and start zeroed but for `task`. */
struct agent_errand {
    agent_task *task; /* gets NULL */
    _Atomic bool is_pending;
};

/* Has the main thread run it between two instructions. Asking again before then does nothing. */
void agent_run_soon(struct agent_errand *errand);

/* Inside a task: calls a function of one of the agent's files, with the tuple that Py_BuildValue makes of `format`,
 * such as "(OK)". Gives its result as a number, or -1 if it failed, which the snapshot then tells. */
long agent_call(const char *file, const char *function, const char *format, ...);

/* Whether this thread is in a task, so that a hook can ignore what our own code does. */
bool agent_is_running(void);
