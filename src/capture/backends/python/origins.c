/* It only reads dictionaries that IPython and Inductor keep anyway. It imports nothing and runs no Python code. */
#include "capture/backends/python/origins.h"

#include <stdatomic.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/text.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/cpython.h"

static struct {
    atomic_bool is_pending;
    uint64_t latest_compiled_file; /* its hash; the recorder's lock guards it */
    struct map recorded;           /* a file's hash -> its cell's number, or 1; the GIL guards it */
} origins;

static uint64_t hash_of(const char *file) {
    return hash_bytes(file, strlen(file));
}

/* These two take NULL or an object of any type, and give NULL or 0 for what they cannot use. */
static const char *as_text(void *object) {
    const char *text = object ? cpython.PyUnicode_AsUTF8(object) : NULL;
    cpython.PyErr_Clear();
    return text;
}

static uint32_t as_number(void *object) {
    long number = object ? cpython.PyLong_AsLong(object) : 0;
    cpython.PyErr_Clear();
    return number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
}

/* IPython maps each cell's file to the number of its latest run. */
static void record_cells(void) {
    static const char *const path[] = {"InteractiveShell", "_instance", "compile", "_filename_map", NULL};
    void *cells = cpython_attribute_at("IPython.core.interactiveshell", path);
    void *key, *value;
    for (ssize_t position = 0; cells && cpython.PyDict_Next(cells, &position, &key, &value);) {
        const char *file = as_text(key);
        uint32_t number = as_number(value);
        if (!file || !number || map_get(&origins.recorded, hash_of(file)) == number)
            continue;
        if (map_try_put(&origins.recorded, hash_of(file), number))
            recorder_add_script_origin(file, number, NULL);
    }
    cpython.Py_DecRef(cells);
}

/* `parts` is empty, or a list of two tuples: the first line of each part, and its traceback in the model or None. */
static void record_parts(const char *file, void *parts) {
    void *lines = cpython.PyList_GetItem(parts, 0);
    void *tracebacks = lines ? cpython.PyList_GetItem(parts, 1) : NULL;
    ssize_t count = tracebacks ? cpython.PyTuple_Size(tracebacks) : 0;
    cpython.PyErr_Clear();
    for (ssize_t i = 0; i < count; i++) {
        uint32_t line = as_number(cpython.PyTuple_GetItem(lines, i));
        const char *traceback = as_text(cpython.PyTuple_GetItem(tracebacks, i));
        if (line)
            recorder_add_script_origin(file, line, traceback ? traceback : "");
    }
}

/* PyTorch's own snapshots take the model's lines from the same place. */
static void record_compiled_files(void) {
    static const char *const path[] = {"PyCodeCache", "linemaps", NULL};
    void *files = cpython_attribute_at("torch._inductor.codecache", path);
    void *key, *value;
    for (ssize_t position = 0; files && cpython.PyDict_Next(files, &position, &key, &value);) {
        const char *file = as_text(key);
        if (file && !map_get(&origins.recorded, hash_of(file)) && map_try_put(&origins.recorded, hash_of(file), 1))
            record_parts(file, value);
    }
    cpython.Py_DecRef(files);
}

/* A pending call. */
static int record_all(void *unused) {
    (void)unused;
    KEEP_ERRNO;
    origins.is_pending = false;
    if (!cpython.is_finalizing()) {
        record_cells();
        record_compiled_files();
    }
    return 0;
}

/* The second is Colab's. A cell in IPython's terminal has its number in its name. */
static bool may_be_cell(const char *file) {
    return strstr(file, "/ipykernel_") || strstr(file, "/ipython-input-");
}

/* Inductor names a file by a "c" and 51 characters of a hash. */
static bool may_be_compiled(const char *file) {
    const char *name = text_base_name(file);
    return name[0] == 'c' && strlen(name) == strlen("c.py") + 51;
}

void origins_notice(const char *file) {
    if (may_be_compiled(file) && origins.latest_compiled_file != hash_of(file))
        origins.latest_compiled_file = hash_of(file);
    else if (!may_be_cell(file))
        return;
    if (!atomic_exchange(&origins.is_pending, true) && cpython.Py_AddPendingCall(record_all, NULL) != 0) {
        origins.is_pending = false;
        origins.latest_compiled_file = 0;
    }
}

void origins_forget(void) {
    origins.is_pending = false;
    origins.latest_compiled_file = 0;
    origins.recorded = (struct map){0};
}
