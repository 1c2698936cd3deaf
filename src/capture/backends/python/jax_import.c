#include "capture/backends/python/jax_import.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/cpython.h"

#define ALLOCATOR "XLA_PYTHON_CLIENT_ALLOCATOR"

/* The text that the launcher put in the environment. It is at another address once the program has set the variable,
 * even to the same value. */
static const char *launchers_choice;

void jax_note_environment(void) {
    const char *set_by_launcher = recorder_choices()->unpooled_variables;
    if (set_by_launcher && strstr(set_by_launcher, ALLOCATOR))
        launchers_choice = getenv(ALLOCATOR);
}

static bool platform_hides_arrays(void) {
    void *version = cpython_attribute("jaxlib.version", "__version__");
    const char *text = version ? cpython.PyUnicode_AsUTF8(version) : NULL;
    bool hides = text && strverscmp(text, "0.10.1") >= 0;
    cpython.PyErr_Clear();
    cpython.Py_DecRef(version);
    return hides;
}

/* With this on, `cuda_async` starts by allocating most of the device, which would pass for the job's peak. */
static bool preallocates(void) {
    const char *value = getenv("XLA_PYTHON_CLIENT_PREALLOCATE");
    return !value || !text_is_any(value, (const char *const[]){"false", "False", "0", NULL});
}

bool jax_cuda_plugin_opens(void) {
    bool is_ours = launchers_choice && getenv(ALLOCATOR) == launchers_choice && text_is(launchers_choice, "platform");
    if (!is_ours || preallocates() || !platform_hides_arrays())
        return true;
    /* JAX reads os.environ, which is a copy. Setting it changes the process's environment too. */
    void *environment = cpython_attribute("os", "environ");
    if (!environment)
        return true;
    void *result = cpython.PyObject_CallMethod(environment, "__setitem__", "ss", ALLOCATOR, "cuda_async");
    bool goes_on = result || cpython_drop_error();
    cpython.Py_DecRef(result);
    cpython.Py_DecRef(environment);
    return goes_on;
}
