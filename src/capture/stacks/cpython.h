/* The functions of the process's CPython, which the library is not linked with. Most of them need the GIL. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A PyMethodDef. */
struct python_method {
    const char *name;
    void *(*function)(void *self, void *arguments, void *keywords);
    int flags;
    const char *documentation;
};

/* METH_VARARGS | METH_KEYWORDS */
enum { TAKES_ANY_ARGUMENTS = 3 };

/* All are in 3.10 and later. */
#define PYTHON_CALLS(CALL)                                                                                             \
    CALL(void *, PyCFunction_NewEx, struct python_method *, void *, void *)                                            \
    CALL(void *, PyCapsule_GetPointer, void *, const char *)                                                           \
    CALL(int, PyCapsule_SetPointer, void *, void *)                                                                    \
    CALL(int, PyCode_Addr2Line, const void *, int)                                                                     \
    CALL(void *, PyDict_Copy, void *)                                                                                  \
    CALL(void *, PyDict_GetItemString, void *, const char *)                                                           \
    CALL(int, PyDict_Merge, void *, void *, int)                                                                       \
    CALL(int, PyDict_Next, void *, ssize_t *, void **, void **)                                                        \
    CALL(void, PyErr_Clear, void)                                                                                      \
    CALL(int, PyErr_ExceptionMatches, void *)                                                                          \
    CALL(void, PyErr_Fetch, void **, void **, void **)                                                                 \
    CALL(void, PyErr_GetExcInfo, void **, void **, void **)                                                            \
    CALL(int, PyErr_GivenExceptionMatches, void *, void *)                                                             \
    CALL(void, PyErr_Restore, void *, void *, void *)                                                                  \
    CALL(int, PyFile_SetOpenCodeHook, void *(*)(void *, void *), void *)                                               \
    CALL(int, PyGC_Disable, void)                                                                                      \
    CALL(int, PyGC_Enable, void)                                                                                       \
    CALL(int, PyGILState_Ensure, void)                                                                                 \
    CALL(void *, PyGILState_GetThisThreadState, void)                                                                  \
    CALL(void, PyGILState_Release, int)                                                                                \
    CALL(void *, PyImport_ExecCodeModule, const char *, void *)                                                        \
    CALL(void *, PyImport_GetModuleDict, void)                                                                         \
    CALL(void *, PyImport_ImportModule, const char *)                                                                  \
    CALL(void *, PyInterpreterState_Main, void)                                                                        \
    CALL(void *, PyList_GetItem, void *, ssize_t)                                                                      \
    CALL(long, PyLong_AsLong, void *)                                                                                  \
    CALL(unsigned long long, PyLong_AsUnsignedLongLongMask, void *)                                                    \
    CALL(int, PyModule_AddFunctions, void *, struct python_method *)                                                   \
    CALL(void *, PyModule_New, const char *)                                                                           \
    CALL(void *, PyObject_Call, void *, void *, void *)                                                                \
    CALL(void *, PyObject_CallFunction, void *, const char *, ...)                                                     \
    CALL(void *, PyObject_CallMethod, void *, const char *, const char *, ...)                                         \
    CALL(void *, PyObject_GetAttrString, void *, const char *)                                                         \
    CALL(int, PyObject_IsTrue, void *)                                                                                 \
    CALL(int, PyObject_SetAttrString, void *, const char *, void *)                                                    \
    CALL(void *, PyObject_Str, void *)                                                                                 \
    CALL(void *, PySet_New, void *)                                                                                    \
    CALL(void *, PyThreadState_Get, void)                                                                              \
    CALL(int, PyThreadState_SetAsyncExc, unsigned long, void *)                                                        \
    CALL(unsigned long, PyThread_get_thread_ident, void)                                                               \
    CALL(void *, PyTuple_GetItem, void *, ssize_t)                                                                     \
    CALL(ssize_t, PyTuple_Size, void *)                                                                                \
    CALL(void *, PyType_GetSlot, void *, int)                                                                          \
    CALL(const char *, PyUnicode_AsUTF8, void *)                                                                       \
    CALL(int, Py_AddPendingCall, int (*)(void *), void *)                                                              \
    CALL(void *, Py_BuildValue, const char *, ...)                                                                     \
    CALL(void *, Py_CompileString, const char *, const char *, int)                                                    \
    CALL(void, Py_DecRef, void *)                                                                                      \
    CALL(const char *, Py_GetVersion, void)                                                                            \
    CALL(void, Py_IncRef, void *)                                                                                      \
    CALL(int, Py_IsInitialized, void)                                                                                  \
    CALL(void *, Py_VaBuildValue, const char *, va_list)

struct python_calls {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    PYTHON_CALLS(DECLARE)
#undef DECLARE
    int (*is_finalizing)(void);
    void (*stop_tracing)(void *thread), (*resume_tracing)(void *thread); /* NULL before 3.11 */
    void *none, *code_type;
    void **exception_class, **memory_error_class;
};

extern struct python_calls cpython;

/* Fills in all that it finds. False if the process has no interpreter, or one that lacks some of them. */
bool cpython_find(void);
/* A borrowed reference, or NULL if its import has not begun. */
void *cpython_module(const char *name);
/* A new reference, or NULL with no exception set. */
void *cpython_attribute(const char *module, const char *name);
/* The same for an attribute of an attribute, and so on. `path` ends with NULL. */
void *cpython_attribute_at(const char *module, const char *const *path);
/* After a call has failed. False, with the exception still set, for one such as KeyboardInterrupt that is the
 * program's. */
bool cpython_drop_error(void);
