/* For `record --cupy` and `record --unpool`, acts as a framework is imported. Python opens each module's file through a
 * hook that can be set before it starts, which gives that moment without changing the program's paths or its finders.
 */
#include <string.h>

#include "capture/backends/backend.h"
#include "capture/backends/cupy/import.h"
#include "capture/backends/python/jax_import.h"
#include "capture/stacks/cpython.h"

static void *open_code(void *path, void *unused) {
    (void)unused;
    const char *text = cpython.PyUnicode_AsUTF8(path);
    cpython.PyErr_Clear();
    if (text && strstr(text, "cupy/") && !cupy_file_opens())
        return NULL;
    if (text && strstr(text, "jax_plugins/xla_cuda") && !jax_cuda_plugin_opens())
        return NULL;
    /* This is what Python does where there is no hook. */
    void *io = cpython.PyImport_ImportModule("_io");
    void *file = io ? cpython.PyObject_CallMethod(io, "open", "Os", path, "rb") : NULL;
    cpython.Py_DecRef(io);
    return file;
}

static void load(void) {
    const struct recorder_choices *choices = recorder_choices();
    if (choices->unpool)
        recorder_note_if_used("This run had --unpool, which turns frameworks' pools off. Its times, its reserved "
                              "memory and any churn may not be those of a normal run.");
    if ((!choices->cupy && !choices->unpool) || !cpython_find())
        return;
    jax_note_environment();
    if (cpython.PyFile_SetOpenCodeHook(open_code, NULL) != 0)
        recorder_note_if_used("CuPy's pool stays hidden, since another tool has set Python's hook for opening code.");
}

const struct backend imports_backend = {.load = load};
