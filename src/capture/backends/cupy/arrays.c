/* CuPy's pools call the documented methods of cupy.cuda.MemoryHook, but only on hooks that the calling thread has
 * added, and a thread of PyTorch's or of another library never runs code that could add one. The pools ask for a
 * thread's hooks through two C functions, which Cython passes between modules in a table. We put ours in that table.
 *
 * The hook is written in C, because a signal's handler can run in any Python code. What it raised would be lost in an
 * array's destructor, and the array would never go back to its pool. */
#include "capture/backends/cupy/arrays.h"

#include "capture/recorder/memory.h"
#include "capture/stacks/cpython.h"

#define POOL "CuPy"
/* memprof.track_cupy() uses the same name, so that a program which calls it is not recorded twice. */
#define HOOK_NAME "memprof"

/* The GIL guards these. */
static struct {
    int (*thread_has_hooks)(int skips_dispatch);
    void *(*hooks_of_thread)(int skips_dispatch);
    void *only_ours;          /* a dictionary, as the second gives */
    uint64_t described_pools; /* a bit for each device */
    bool grows_unseen;        /* the latest segment did not come from a driver that we see */
} cupy;

static uint64_t number(void *keywords, const char *name) {
    void *value = keywords ? cpython.PyDict_GetItemString(keywords, name) : NULL;
    uint64_t result = value ? cpython.PyLong_AsUnsignedLongLongMask(value) : 0;
    cpython.PyErr_Clear();
    return result;
}

static void *give_none(void) {
    cpython.Py_IncRef(cpython.none);
    return cpython.none;
}

static struct device_key gpu_of(void *keywords) {
    void *flag = cpython_attribute("cupy_backends.cuda.api.runtime", "is_hip");
    bool is_hip = flag && cpython.PyObject_IsTrue(flag) == 1;
    cpython.Py_DecRef(flag);
    return (struct device_key){is_hip ? DEVICE_HIP : DEVICE_CUDA, (int)number(keywords, "device_id")};
}

/* The recorder moves a block from here to the device of the segment that it lies in. */
static struct device_key custom_device_of(void *keywords) {
    return (struct device_key){DEVICE_CUSTOM, (int)number(keywords, "device_id")};
}

static void describe_pool(void *keywords) {
    uint64_t bit = 1ULL << (number(keywords, "device_id") % 64);
    if (!(cupy.described_pools & bit))
        recorder_describe_pool(gpu_of(keywords), POOL, OWNER_NO_FRAMEWORK, UNKNOWN_STREAMS);
    cupy.described_pools |= bit;
}

/* The pool calls its hook while it handles the error, which need not be a lack of memory. */
static void record_failure(void *keywords) {
    void *type, *error, *traceback;
    cpython.PyErr_GetExcInfo(&type, &error, &traceback);
    if (type && cpython.PyErr_GivenExceptionMatches(type, *cpython.memory_error_class)) {
        void *message = cpython.PyObject_Str(error);
        const char *detail = message ? cpython.PyUnicode_AsUTF8(message) : NULL;
        cpython.PyErr_Clear();
        recorder_failure(
            &(struct failed_allocation){.device = cupy.grows_unseen ? custom_device_of(keywords) : gpu_of(keywords),
                                        .role = ROLE_BLOCK,
                                        .size_bytes = number(keywords, "mem_size"),
                                        .detail = detail,
                                        .pool = POOL});
        cpython.Py_DecRef(message);
    }
    cpython.Py_DecRef(type);
    cpython.Py_DecRef(error);
    cpython.Py_DecRef(traceback);
}

#define HOOK_METHOD(name)                                                                                              \
    static void *name(__attribute__((unused)) void *self, __attribute__((unused)) void *arguments,                     \
                      __attribute__((unused)) void *keywords)

HOOK_METHOD(do_nothing) {
    return give_none();
}

HOOK_METHOD(before_growth) {
    recorder_grow_begin(POOL);
    return give_none();
}

HOOK_METHOD(after_growth) {
    bool is_seen = recorder_grow_end() != 0;
    if (number(keywords, "mem_ptr")) {
        cupy.grows_unseen = !is_seen;
        describe_pool(keywords);
    }
    return give_none();
}

/* A block has the size after rounding, which is what the pool's used_bytes() counts. */
HOOK_METHOD(after_allocation) {
    /* If a hook of the program's raised as the pool began to grow, nothing has ended that. */
    recorder_grow_end();
    struct allocation block = {.device = custom_device_of(keywords),
                               .address = number(keywords, "mem_ptr"),
                               .size_bytes = number(keywords, "mem_size"),
                               .asked_bytes = number(keywords, "size")};
    if (block.address)
        recorder_track_alloc(&block);
    else if (block.size_bytes)
        record_failure(keywords);
    return give_none();
}

HOOK_METHOD(before_free) {
    recorder_track_free(
        &(struct allocation){.device = custom_device_of(keywords), .address = number(keywords, "mem_ptr")});
    return give_none();
}

static struct python_method hook_methods[] = {
    {"alloc_preprocess", before_growth, TAKES_ANY_ARGUMENTS},
    {"alloc_postprocess", after_growth, TAKES_ANY_ARGUMENTS},
    {"malloc_preprocess", do_nothing, TAKES_ANY_ARGUMENTS},
    {"malloc_postprocess", after_allocation, TAKES_ANY_ARGUMENTS},
    {"free_preprocess", before_free, TAKES_ANY_ARGUMENTS},
    {"free_postprocess", do_nothing, TAKES_ANY_ARGUMENTS},
    {0},
};

static int always_has_hooks(int skips_dispatch) {
    (void)skips_dispatch;
    return 1;
}

/* Ours comes first, and then those that the program has added in this thread. */
static void *all_hooks(int skips_dispatch) {
    if (cupy.thread_has_hooks(skips_dispatch) != 1) {
        cpython.Py_IncRef(cupy.only_ours);
        return cupy.only_ours;
    }
    void *theirs = cupy.hooks_of_thread(skips_dispatch);
    void *all = theirs ? cpython.PyDict_Copy(cupy.only_ours) : NULL;
    if (all && cpython.PyDict_Merge(all, theirs, false) != 0) {
        cpython.Py_DecRef(all);
        all = NULL;
    }
    cpython.Py_DecRef(theirs);
    return all;
}

static void *make_hooks(void) {
    void *hook = cpython.PyModule_New(HOOK_NAME);
    void *hooks = NULL;
    if (hook && cpython.PyModule_AddFunctions(hook, hook_methods) == 0)
        hooks = cpython.Py_BuildValue("{sO}", HOOK_NAME, hook);
    cpython.Py_DecRef(hook);
    return hooks;
}

bool cupy_record_arrays(void) {
    void *table = cpython_attribute("cupy.cuda.memory_hook", "__pyx_capi__");
    void *has_hooks = table ? cpython.PyDict_GetItemString(table, "_has_memory_hooks") : NULL;
    void *get_hooks = table ? cpython.PyDict_GetItemString(table, "get_memory_hooks") : NULL;
    bool is_known = has_hooks && get_hooks;
    if (is_known) {
        /* Cython names each entry after its function's type, and a pointer is given only for the right name. */
        cupy.thread_has_hooks = cpython.PyCapsule_GetPointer(has_hooks, "int (int __pyx_skip_dispatch)");
        cupy.hooks_of_thread = cpython.PyCapsule_GetPointer(get_hooks, "PyObject *(int __pyx_skip_dispatch)");
        cupy.only_ours = cupy.thread_has_hooks && cupy.hooks_of_thread ? make_hooks() : NULL;
        is_known = cupy.only_ours != NULL;
    }
    if (is_known) {
        cpython.PyCapsule_SetPointer(has_hooks, always_has_hooks);
        cpython.PyCapsule_SetPointer(get_hooks, all_hooks);
    }
    cpython.PyErr_Clear();
    cpython.Py_DecRef(table);
    return is_known;
}
