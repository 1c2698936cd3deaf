/* It registers a callback for the ranges that Python code opens, as PyTorch's own memory history does. Operators are of
 * another scope, and pay nothing. */
#include "capture/backends/torch/ranges.h"

#include "base/text.h"
#include "capture/backends/torch/census.h"
#include "capture/backends/torch/collectives.h"
#include "capture/backends/torch/forward.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/layout.h"

#define NEW_RANGE "_ZN2at14RecordFunctionC1ENS_11RecordScopeE"
#define OPTIMIZER_STEP "Optimizer.step#"

static struct {
    atomic_bool is_started;
    bool is_forked;
    const char *(*name_of)(const void *range);
} ranges;

static uint64_t key_of(const void *range) {
    return RANGE_KEY(RANGES_OF_PYTORCH, (uintptr_t)range);
}

/* In C++ it returns an empty unique_ptr. */
static void **on_start(void **result, const void *range) {
    *result = NULL;
    if (ranges.is_forked && !job_is_followed())
        return result;
    const char *name = ranges.name_of(range);
    /* The range of a collective ends on another thread. */
    recorder_range_open(key_of(range), true, name);
    nccl_check_range(name);
    gloo_check_range(name);
    if (job_is_followed() && text_starts(name, OPTIMIZER_STEP) && job_graph_task() < 0)
        job_enter_optimizer();
    return result;
}

static void on_end(const void *range, void *context) {
    (void)context;
    /* A recording may have stopped since the step began. */
    if ((job_is_followed() || job_is_in_optimizer()) && text_starts(ranges.name_of(range), OPTIMIZER_STEP)) {
        if (job_is_followed()) {
            census_after_optimizer();
            holders_optimizer_stepped();
        }
        if (job_graph_task() < 0)
            job_leave_optimizer();
    }
    recorder_range_close(key_of(range), true);
}

static void start_listening(void) {
    if (ranges.is_started || atomic_exchange(&ranges.is_started, true) || !TORCH_RETURNS_BY_FIRST_ARGUMENT ||
        !job_wants_facts())
        return;
    uint64_t (*add_callback)(struct torch_range_callback) =
        forward_symbol("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    ranges.name_of = forward_symbol("_ZNK2at14RecordFunction4nameEv");
    if (!add_callback || !ranges.name_of) {
        recorder_note_if_used("PyTorch's ranges and its optimizers' steps are not recorded: this release lacks the "
                              "functions that memprof calls. Upgrade memprof.");
        return;
    }
    KEEP_ERRNO;
    add_callback((struct torch_range_callback){
        .start = on_start, .end = on_end, .sampled_share = 1.0, .scopes[TORCH_USER_SCOPE] = true});
}

/* A range collects its callbacks as it is made, so this is the last moment to add ours for the first. */
EXPORTED void new_range(void *range, uint8_t scope) __asm__(NEW_RANGE);
void new_range(void *range, uint8_t scope) {
    DECLARE_REAL(new_range, NEW_RANGE);
    if (scope == TORCH_USER_SCOPE)
        start_listening();
    real(range, scope);
}

void ranges_forked(void) {
    ranges.is_forked = true;
}
