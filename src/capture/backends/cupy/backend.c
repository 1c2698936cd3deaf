/* Acts in the middle of `import cupy`, for `record --cupy` and `record --unpool`. CuPy has no environment variable for
 * either. Python opens each module's file through a hook that can be set before it starts, which gives the moment
 * without changing the program's paths or its finders. */
#include <string.h>

#include "capture/backends/backend.h"
#include "capture/backends/cupy/arrays.h"
#include "capture/backends/cupy/python.h"

/* The GIL guards these. */
static struct {
    bool has_acted, has_set_allocator;
    void *set_allocator; /* CuPy's own */
} cupy;

/* False if the program was interrupted meanwhile, and then its exception is set. */
static bool hook_pools(void) {
    cupy.has_acted = true;
    bool is_in_time = !cpython_module("cupy.cuda.memory");
    void *module = is_in_time ? cpython.PyImport_ImportModule("cupy.cuda.memory_hook") : NULL;
    if (is_in_time && !module && !cpython.PyErr_ExceptionMatches(*cpython.exception_class)) {
        cupy.has_acted = false;
        return false;
    }
    cpython.PyErr_Clear();
    if (!module || !cupy_record_arrays())
        recorder_note_if_used("--cupy had no effect, since this release of CuPy keeps its hooks in another way. Use "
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

static bool is_cupys(void *path) {
    const char *text = cpython.PyUnicode_AsUTF8(path);
    cpython.PyErr_Clear();
    return text && strstr(text, "cupy/");
}

/* A package is in sys.modules before its first file is opened, and none of its modules has run by then. */
static void *open_code(void *path, void *unused) {
    (void)unused;
    if (!cupy.has_acted && is_cupys(path) && cpython_module("cupy.cuda")) {
        if (!recorder_choices()->cupy)
            replace_set_allocator();
        else if (!hook_pools())
            return NULL;
    }
    /* This is what Python does where there is no hook. */
    void *io = cpython.PyImport_ImportModule("_io");
    void *file = io ? cpython.PyObject_CallMethod(io, "open", "Os", path, "rb") : NULL;
    cpython.Py_DecRef(io);
    return file;
}

static void load(void) {
    const struct recorder_choices *choices = recorder_choices();
    if ((choices->cupy || choices->unpool) && cpython_find() && cpython.PyFile_SetOpenCodeHook(open_code, NULL) != 0)
        recorder_note_if_used("CuPy is left as it is, since another tool has set Python's hook for opening code.");
}

const struct backend cupy_backend = {.load = load};
