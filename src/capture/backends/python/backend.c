/* Adds Python's frames to the stacks of a program that has an interpreter, and tells the recorder where a script ends.
 */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/backends/backend.h"
#include "capture/backends/python/origins.h"
#include "capture/stacks/cpython.h"
#include "capture/stacks/python.h"

/* A program that only embeds an interpreter goes on after that has ended. */
static bool is_python_itself(void) {
    char path[PATH_MAX] = "";
    return readlink("/proc/self/exe", path, sizeof path - 1) > 0 && strstr(text_base_name(path), "python");
}

/* Python starts to finalize once the script, its other threads and its exit handlers are done. */
static void find_script_end(void) {
    if (cpython.is_finalizing && is_python_itself())
        recorder_set_script_end(cpython.is_finalizing);
}

static void describe(const struct script_frame *frame, struct script_place *place) {
    python_reader.describe(frame, place);
    origins_notice(place->file);
}

static void read_frames_from_now_on(void) {
    static struct script_reader reader;
    if (!reader.describe) {
        reader = python_reader;
        reader.describe = describe;
    }
    recorder_set_script_reader(&reader);
}

static void load(void) {
    enum python_support support = python_find();
    if (support != PYTHON_ABSENT)
        find_script_end();
    if (support == PYTHON_SUPPORTED)
        read_frames_from_now_on();
    else if (support == PYTHON_UNSUPPORTED)
        recorder_note_if_used("Stacks have no Python frames: memprof reads those of CPython 3.10 to 3.15, built with "
                              "the GIL, and this is another.");
}

static const char *attach(void) {
    load();
    return NULL;
}

const struct backend python_backend = {.load = load, .attach = attach, .forked = origins_forget};
