#include "capture/backends/hip/roctx.h"

#include "capture/recorder/recorder.h"
#include "capture/stacks/loader.h"

static THREAD_LOCAL struct {
    uint32_t depth;
    bool is_hooked;
} ranges;

static bool is_wanted(void) {
    return recorder_is_recording() && recorder_ranges_chosen("hip");
}

int hip_range_push(const char *name) {
    if (is_wanted())
        recorder_range_open(RANGE_KEY(RANGES_OF_ROCTX, ranges.depth), false, name);
    return (int)ranges.depth++;
}

int hip_range_pop(void) {
    if (!ranges.depth) {
        recorder_lose(LOST_UNBALANCED_POPS, 1);
        return -1;
    }
    ranges.depth--;
    recorder_range_close(RANGE_KEY(RANGES_OF_ROCTX, ranges.depth), false);
    return (int)ranges.depth;
}

void hip_range_start(uint64_t id, const char *name) {
    if (is_wanted())
        recorder_range_open(RANGE_KEY(RANGES_OF_ROCTX, id), true, name);
}

void hip_range_stop(uint64_t id) {
    recorder_range_close(RANGE_KEY(RANGES_OF_ROCTX, id), true);
}

void hip_mark(const char *name) {
    if (is_wanted())
        recorder_mark(name);
}

bool hip_range_is_hooked(void) {
    return ranges.is_hooked;
}

/* ROCTX is one of two libraries. Every function here takes at most one word, and gives at most one. */
static uint64_t call_real(void *_Atomic *real, const char *name, uint64_t argument, uint64_t otherwise) {
    if (!*real) {
        KEEP_ERRNO;
        *real = loader_real("librocprofiler-sdk-roctx.so", name);
        if (!*real)
            *real = loader_real("libroctx64.so", name);
    }
    uint64_t (*function)(uint64_t) = *real;
    ranges.is_hooked = true;
    uint64_t result = function ? function(argument) : otherwise;
    ranges.is_hooked = false;
    return result;
}

EXPORTED int roctxRangePushA(const char *name) {
    static void *_Atomic real;
    return (int)call_real(&real, __func__, (uintptr_t)name, (uint64_t)hip_range_push(name));
}

EXPORTED int roctxRangePop(void) {
    static void *_Atomic real;
    return (int)call_real(&real, __func__, 0, (uint64_t)hip_range_pop());
}

EXPORTED uint64_t roctxRangeStartA(const char *name) {
    static void *_Atomic real;
    static _Atomic uint64_t started;
    uint64_t id = call_real(&real, __func__, (uintptr_t)name, ++started);
    hip_range_start(id, name);
    return id;
}

EXPORTED void roctxRangeStop(uint64_t id) {
    static void *_Atomic real;
    hip_range_stop(id);
    call_real(&real, __func__, id, 0);
}

EXPORTED void roctxMarkA(const char *name) {
    static void *_Atomic real;
    hip_mark(name);
    call_real(&real, __func__, (uintptr_t)name, 0);
}
