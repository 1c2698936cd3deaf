#include "capture/backends/python/cpython.h"

#include "capture/stacks/loader.h"

struct python_calls cpython;

bool cpython_find(void) {
    void *program = loader_open(NULL);
    bool found = true;
#define FIND(result, name, ...)                                                                                        \
    cpython.name = loader_symbol(program, #name);                                                                      \
    found &= cpython.name != NULL;
    PYTHON_CALLS(FIND)
    cpython.none = loader_symbol(program, "_Py_NoneStruct");
    cpython.exception_class = loader_symbol(program, "PyExc_Exception");
    cpython.memory_error_class = loader_symbol(program, "PyExc_MemoryError");
    return found && cpython.none && cpython.exception_class && cpython.memory_error_class;
}

void *cpython_module(const char *name) {
    return cpython.PyDict_GetItemString(cpython.PyImport_GetModuleDict(), name);
}

void *cpython_attribute(const char *module, const char *name) {
    void *loaded = cpython_module(module);
    void *found = loaded ? cpython.PyObject_GetAttrString(loaded, name) : NULL;
    cpython.PyErr_Clear();
    return found;
}

bool cpython_drop_error(void) {
    if (!cpython.PyErr_ExceptionMatches(*cpython.exception_class))
        return false;
    cpython.PyErr_Clear();
    return true;
}
