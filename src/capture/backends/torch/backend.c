/* PyTorch's row in the table of back ends, and what the recorder asks about its allocator's calls to the driver. */
#include <stdlib.h>

#include "base/text.h"
#include "capture/backends/backend.h"
#include "capture/backends/torch/allocator.h"
#include "capture/backends/torch/backlog.h"
#include "capture/backends/torch/earlier.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/operators.h"
#include "capture/backends/torch/pool_facts.h"
#include "capture/backends/torch/ranges.h"
#include "capture/backends/torch/settings.h"
#include "capture/backends/torch/tensors.h"
#include "capture/backends/torch/tracker.h"
#include "capture/stacks/loader.h"

static _Atomic uint64_t allocator_start, allocator_end;

/* With caching off, each tensor is the driver's own block. */
static bool caches_memory(void) {
    const char *uncached = getenv("PYTORCH_NO_CUDA_MEMORY_CACHING");
    if (!uncached)
        uncached = getenv("PYTORCH_NO_HIP_MEMORY_CACHING");
    return !uncached || text_is(uncached, "0");
}

static void find_allocator(void) {
    uint64_t start_address, end_address;
    bool found = loader_extent_of("libc10_cuda.so", &start_address, &end_address) ||
                 loader_extent_of("libc10_hip.so", &start_address, &end_address);
    if (found && !tensors_problem()) {
        allocator_start = start_address;
        allocator_end = end_address;
    }
}

/* Until it is found, it is looked for again whenever a library has been loaded. */
static bool is_loaded(void) {
    static _Atomic uint64_t loads_seen;
    if (allocator_end)
        return true;
    uint64_t loads = loader_load_count();
    if (loads != loads_seen) {
        if (caches_memory())
            find_allocator();
        loads_seen = loads;
    }
    return allocator_end != 0;
}

static const char *pool_at(uint64_t address) {
    if (address <= allocator_start || address > allocator_end)
        return NULL;
    if (tracker_is_attached())
        return allocator_is_caching() ? TORCH_POOL : NULL;
    pool_facts_driver_is_seen();
    return TORCH_POOL;
}

static const char *reported_pool(void) {
    return tracker_is_attached() || pool_facts_has_past() ? TORCH_POOL : NULL;
}

static void note_problem(void) {
    const char *text = tensors_problem();
    if (text && recorder_is_recording())
        recorder_note("%s", text);
}

static void load(void) {
    static const struct recorded_framework framework = {.is_loaded = is_loaded,
                                                        .pool_at = pool_at,
                                                        .reported_pool = reported_pool,
                                                        .dispatcher = "libtorch_cpu.so",
                                                        .driver_is_unseen = pool_facts_driver_is_unseen,
                                                        .switches_changed = operators_follow};
    recorder_add_framework(&framework);
    atexit(note_problem);
}

static void wake(void) {
    tracker_wake();
    if (!tensors_wake()) {
        tracker_list_ends(true);
        return;
    }
    pool_facts_wake(tracker_has_started());
    holders_wake();
    job_begin_phase(JOB_BETWEEN_PHASES, 0, 0);
    earlier_expect();
}

static void forked(void) {
    tensors_forked();
    earlier_forked();
    job_forked();
    holders_forked();
    ranges_forked();
    tracker_forked();
    torch_settings_forked();
}

const struct backend torch_backend = {.name = "torch",
                                      .load = load,
                                      .attach = tensors_problem,
                                      .find_holders = holders_find,
                                      .forked = forked,
                                      .lacks_hooks = tensors_lack_hooks,
                                      .wake = wake,
                                      .adopt = tensors_adopt,
                                      .sleep = backlog_lose};
