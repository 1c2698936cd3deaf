/* Adds Python's frames to the stacks of a program that has an interpreter. */
#include "capture/backends/backend.h"
#include "capture/stacks/python.h"

static void load(void) {
    enum python_support support = python_find();
    if (support == PYTHON_SUPPORTED)
        recorder_set_script_reader(&python_reader);
    else if (support == PYTHON_UNSUPPORTED)
        recorder_note_if_used("Stacks have no Python frames: memprof reads those of CPython 3.10 to 3.15, built with "
                              "the GIL, and this is another.");
}

static const char *attach(void) {
    load();
    return NULL;
}

const struct backend python_backend = {.load = load, .attach = attach};
