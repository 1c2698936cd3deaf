/* The HIP back end's life in a process. */
#include "capture/backends/backend.h"
#include "capture/backends/hip/bracket.h"
#include "capture/backends/hip/sdk/profiler.h"
#include "capture/recorder/late.h"
#include "capture/stacks/loader.h"

/* ROCprofiler-SDK could never be let go of, so an attachment does without it. */
static void load(void) {
    if (hip_profiler_load && !recorder_is_idle())
        hip_profiler_load();
}

static const char *attach(void) {
    if (hip_has_profiler || loader_interposes("hipMalloc") || !loader_find(HIP_LIBRARY))
        return NULL;
    return "HIP is not recorded: the program's calls reach the runtime before memprof. Link with -lmemprof before "
           "-lamdhip64, or run under `memprof record`.";
}

static void wake(void) {
    if (hip_has_profiler || !loader_has(HIP_LIBRARY))
        return;
    gpu_forget();
    recorder_note_past(DEVICE_HIP, false);
}

static void flush(void) {
    if (hip_has_profiler && hip_profiler_flush)
        hip_profiler_flush();
}

static void forked(void) {
    hip_has_profiler = false;
    gpu_forked();
}

const struct backend hip_backend = {.name = "hip",
                                    .load = load,
                                    .attach = attach,
                                    .flush = flush,
                                    .wake = wake,
                                    .forked = forked,
                                    .block_address = gpu_block_address};
