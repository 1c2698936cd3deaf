/* A range copies the callbacks that are registered as it is made, and later calls those. So ours is registered only for
 * that moment, and on that thread. One that stayed would be copied twice for each node of a backward pass. */
#include "capture/backends/torch/ranges.h"

#include <pthread.h>

#include "base/text.h"
#include "capture/backends/torch/census.h"
#include "capture/backends/torch/collectives.h"
#include "capture/backends/torch/forward.h"
#include "capture/backends/torch/holders.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/layout.h"
#include "capture/recorder/late.h"

#define NEW_RANGE "_ZN2at14RecordFunctionC1ENS_11RecordScopeE"
#define OPTIMIZER_STEP "Optimizer.step#"

static struct {
    bool is_forked, can_listen;
    uint64_t (*add_callback)(struct torch_range_callback);
    void (*remove_callback)(uint64_t);
    const char *(*name_of)(const void *range);
} ranges;

static uint64_t key_of(const void *range) {
    return RANGE_KEY(RANGES_OF_PYTORCH, (uintptr_t)range);
}

/* In C++ it returns an empty unique_ptr. */
static void **on_start(void **result, const void *range) {
    *result = NULL;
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

static void find_functions(void) {
    if (!TORCH_RETURNS_BY_FIRST_ARGUMENT || !job_wants_facts())
        return;
    ranges.add_callback = forward_symbol("_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE");
    ranges.remove_callback = forward_symbol("_ZN2at14removeCallbackEm");
    ranges.name_of = forward_symbol("_ZNK2at14RecordFunction4nameEv");
    ranges.can_listen = ranges.add_callback && ranges.remove_callback && ranges.name_of;
    if (!ranges.can_listen)
        recorder_note_if_used("PyTorch's ranges and its optimizers' steps are not recorded: this release lacks the "
                              "functions that memprof calls. Upgrade memprof.");
}

static NOT_INLINED void make_heard_range(void (*make)(void *, uint8_t), void *range) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* Registering takes a lock of PyTorch's, which a data loader's worker may have inherited in a held state. */
    bool is_wanted = !recorder_is_idle() && (!ranges.is_forked || job_is_followed());
    if (is_wanted)
        pthread_once(&once, find_functions);
    if (!is_wanted || !ranges.can_listen) {
        make(range, TORCH_USER_SCOPE);
        return;
    }
    uint64_t callback = ranges.add_callback((struct torch_range_callback){
        .start = on_start, .end = on_end, .sampled_share = 1.0, .scopes[TORCH_USER_SCOPE] = true});
    make(range, TORCH_USER_SCOPE);
    ranges.remove_callback(callback);
}

EXPORTED EVERY_EVENT void new_range(void *range, uint8_t scope) __asm__(NEW_RANGE);
void new_range(void *range, uint8_t scope) {
    DECLARE_REAL(new_range, NEW_RANGE);
    if (scope == TORCH_USER_SCOPE)
        make_heard_range(real, range);
    else
        real(range, scope);
}

void ranges_forked(void) {
    ranges.is_forked = true;
}
