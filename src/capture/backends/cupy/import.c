#include "capture/backends/cupy/import.h"

#include "capture/backends/cupy/arrays.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/cpython.h"

/* The GIL guards these. */
static struct {
    bool has_acted, has_set_allocator;
    void *set_allocator; /* CuPy's own */
} cupy;

static bool hook_pools(void) {
    cupy.has_acted = true;
    bool is_in_time = !cpython_module("cupy.cuda.memory");
    void *module = is_in_time ? cpython.PyImport_ImportModule("cupy.cuda.memory_hook") : NULL;
    if (is_in_time && !module && !cpython_drop_error()) {
        cupy.has_acted = false;
        return false;
    }
    if (!module || !cupy_record_arrays())
        recorder_note("--cupy had no effect, since this release of CuPy keeps its hooks in another way. Use "
                      "--unpool, or call memprof.track_cupy() in each thread.");
    cpython.Py_DecRef(module);
    return true;
}

/* The first call is CuPy's own, as its import ends. The program's later ones choose as they always do. */
static void *set_no_allocator(void *self, void *arguments, void *keywords) {
    (void)self;
    if (cupy.has_set_allocator)
        return cpython.PyObject_Call(cupy.set_allocator, arguments, keywords);
    cupy.has_set_allocator = true;
    void *package = cpython_module("cupy.cuda");
    if (package && cpython.PyObject_SetAttrString(package, "set_allocator", cupy.set_allocator) != 0)
        return NULL;
    return cpython.PyObject_CallFunction(cupy.set_allocator, "(O)", cpython.none);
}

/* It does nothing until cupy.cuda has that function. */
static void replace_set_allocator(void) {
    static struct python_method method = {"set_allocator", set_no_allocator, TAKES_ANY_ARGUMENTS};
    cupy.set_allocator = cpython_attribute("cupy.cuda", "set_allocator");
    if (!cupy.set_allocator)
        return;
    cupy.has_acted = true;
    /* With a pool there already, the next call would be the program's. */
    void *pool = cpython_attribute("cupy", "_default_memory_pool");
    void *ours = pool ? NULL : cpython.PyCFunction_NewEx(&method, NULL, NULL);
    if (ours)
        cpython.PyObject_SetAttrString(cpython_module("cupy.cuda"), "set_allocator", ours);
    cpython.PyErr_Clear();
    cpython.Py_DecRef(ours);
    cpython.Py_DecRef(pool);
}

/* A package is in sys.modules before its first file is opened, and none of its modules has run by then. */
bool cupy_file_opens(void) {
    if (cupy.has_acted || !cpython_module("cupy.cuda"))
        return true;
    if (recorder_choices()->cupy)
        return hook_pools();
    replace_set_allocator();
    return true;
}
