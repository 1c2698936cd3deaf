#include "capture/stacks/cpython.h"

#include <stdatomic.h>

#include "capture/stacks/loader.h"

struct python_calls cpython;

bool cpython_find(void) {
    static atomic_bool is_found;
    if (is_found)
        return true;
    void *program = loader_open(NULL);
    if (!loader_symbol(program, "Py_GetVersion"))
        return false;
    bool has_calls = true;
#define FIND(result, name, ...)                                                                                        \
    cpython.name = loader_symbol(program, #name);                                                                      \
    has_calls &= cpython.name != NULL;
    PYTHON_CALLS(FIND)
    /* It has been public since 3.13. */
    void *is_finalizing = loader_symbol(program, "Py_IsFinalizing");
    cpython.is_finalizing = is_finalizing ? is_finalizing : loader_symbol(program, "_Py_IsFinalizing");
    cpython.stop_tracing = loader_symbol(program, "PyThreadState_EnterTracing");
    cpython.resume_tracing = loader_symbol(program, "PyThreadState_LeaveTracing");
    cpython.none = loader_symbol(program, "_Py_NoneStruct");
    cpython.code_type = loader_symbol(program, "PyCode_Type");
    cpython.exception_class = loader_symbol(program, "PyExc_Exception");
    cpython.memory_error_class = loader_symbol(program, "PyExc_MemoryError");
    is_found = has_calls && cpython.is_finalizing && cpython.none && cpython.code_type && cpython.exception_class &&
               cpython.memory_error_class;
    return is_found;
}

void *cpython_module(const char *name) {
    return cpython.PyDict_GetItemString(cpython.PyImport_GetModuleDict(), name);
}

void *cpython_attribute(const char *module, const char *name) {
    return cpython_attribute_at(module, (const char *const[]){name, NULL});
}

void *cpython_attribute_at(const char *module, const char *const *path) {
    void *loaded = cpython_module(module);
    void *found = loaded ? cpython.PyObject_GetAttrString(loaded, path[0]) : NULL;
    for (size_t i = 1; found && path[i]; i++) {
        void *inner = cpython.PyObject_GetAttrString(found, path[i]);
        cpython.Py_DecRef(found);
        found = inner;
    }
    cpython.PyErr_Clear();
    return found;
}

bool cpython_drop_error(void) {
    if (!cpython.PyErr_ExceptionMatches(*cpython.exception_class))
        return false;
    cpython.PyErr_Clear();
    return true;
}
