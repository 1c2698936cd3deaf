/* The calls of CPython that are made as CuPy or JAX is imported, and from CuPy's hook. All are in 3.10 and later, and
 * but for the first need the GIL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A PyMethodDef. */
struct python_method {
    const char *name;
    void *(*function)(void *self, void *arguments, void *keywords);
    int flags;
    const char *documentation;
};

/* METH_VARARGS | METH_KEYWORDS */
enum { TAKES_ANY_ARGUMENTS = 3 };

#define PYTHON_CALLS(CALL)                                                                                             \
    CALL(int, PyFile_SetOpenCodeHook, void *(*)(void *, void *), void *)                                               \
    CALL(void *, PyImport_ImportModule, const char *)                                                                  \
    CALL(void *, PyImport_GetModuleDict, void)                                                                         \
    CALL(void *, PyModule_New, const char *)                                                                           \
    CALL(int, PyModule_AddFunctions, void *, struct python_method *)                                                   \
    CALL(void *, PyCFunction_NewEx, struct python_method *, void *, void *)                                            \
    CALL(void *, PyCapsule_GetPointer, void *, const char *)                                                           \
    CALL(int, PyCapsule_SetPointer, void *, void *)                                                                    \
    CALL(void *, PyDict_GetItemString, void *, const char *)                                                           \
    CALL(void *, PyDict_Copy, void *)                                                                                  \
    CALL(int, PyDict_Merge, void *, void *, int)                                                                       \
    CALL(void *, PyObject_GetAttrString, void *, const char *)                                                         \
    CALL(int, PyObject_SetAttrString, void *, const char *, void *)                                                    \
    CALL(void *, PyObject_Call, void *, void *, void *)                                                                \
    CALL(void *, PyObject_CallFunction, void *, const char *, ...)                                                     \
    CALL(void *, PyObject_CallMethod, void *, const char *, const char *, ...)                                         \
    CALL(void *, PyObject_Str, void *)                                                                                 \
    CALL(int, PyObject_IsTrue, void *)                                                                                 \
    CALL(void *, Py_BuildValue, const char *, ...)                                                                     \
    CALL(const char *, PyUnicode_AsUTF8, void *)                                                                       \
    CALL(unsigned long long, PyLong_AsUnsignedLongLongMask, void *)                                                    \
    CALL(void, PyErr_Clear, void)                                                                                      \
    CALL(int, PyErr_ExceptionMatches, void *)                                                                          \
    CALL(int, PyErr_GivenExceptionMatches, void *, void *)                                                             \
    CALL(void, PyErr_GetExcInfo, void **, void **, void **)                                                            \
    CALL(void, Py_IncRef, void *)                                                                                      \
    CALL(void, Py_DecRef, void *)

struct python_calls {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    PYTHON_CALLS(DECLARE)
#undef DECLARE
    void *none;
    void **exception_class, **memory_error_class;
};

extern struct python_calls cpython;

/* False if the process has no interpreter. */
bool cpython_find(void);
/* A borrowed reference, or NULL if its import has not begun. */
void *cpython_module(const char *name);
/* A new reference, or NULL with no exception set. */
void *cpython_attribute(const char *module, const char *name);
/* After a call has failed. False, with the exception still set, for one such as KeyboardInterrupt that is the
 * program's. */
bool cpython_drop_error(void);
