#include "capture/backends/torch/uses.h"

#include <pthread.h>

#include "capture/backends/torch/forward.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/shapes.h"
#include "capture/recorder/waits.h"
#include "capture/stacks/loader.h"

#define BEFORE_OPERATOR                                                                                                \
    "_ZN3c1010Dispatcher17runRecordFunctionERN2at14RecordFunctionESt17reference_wrapperIKNS_14FunctionSchemaEENS_"     \
    "11DispatchKeyENS_14DispatchKeySetENS_8ArrayRefIKNS_6IValueEEE"

enum {
    /* A tensor must be followed from one step into the next, and the first step of a loop is seldom like the others. */
    WATCHED_STEPS = 5,
    /* The watch begins again once the peak has risen by this part of itself. */
    RISE_DIVISOR = 8,
    /* A model that has not been used is watched for this long. In a longer run, nothing is said of it. */
    MOST_STEPS_FOR_MODELS = 1000,
    MOST_OPERATORS_IN_STEP = 1 << 20,
    BATCH = 32,
};

static struct {
    atomic_bool is_changing, is_on, is_wanted;
    bool is_possible;
    atomic_uint operators; /* in this step */
    uint64_t steps;
    unsigned steps_left;
    bool has_given_up_models;
    uint64_t peak_bytes; /* as the latest watch began */
    uint64_t callback;   /* while the watch is on */
    uint64_t (*add)(struct torch_range_callback);
    void (*remove)(uint64_t);
    bool (*is_tensor_list)(const struct torch_value *), (*is_optional_tensor_list)(const struct torch_value *);
} watch;

/* ---- Turning the watch on and off ---- */

/* In C++ it returns an empty unique_ptr. */
static void **do_nothing(void **result, const void *range) {
    (void)range;
    *result = NULL;
    return result;
}

static void find_functions(void) {
    KEEP_ERRNO;
    watch.add = forward_symbol("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    watch.remove = forward_symbol("_ZN2at14removeCallbackEm");
    watch.is_tensor_list = forward_symbol("_ZNK3c106IValue12isTensorListEv");
    watch.is_optional_tensor_list = forward_symbol("_ZNK3c106IValue20isOptionalTensorListEv");
    watch.is_possible = TORCH_RETURNS_BY_FIRST_ARGUMENT && watch.add && watch.remove && watch.is_tensor_list &&
                        watch.is_optional_tensor_list && forward_symbol(BEFORE_OPERATOR) &&
                        loader_interposes(BEFORE_OPERATOR);
}

bool uses_can_be_watched(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    return watch.is_possible;
}

static void switch_watch(bool is_on) {
    if (is_on == watch.is_on)
        return;
    watch.is_on = is_on;
    /* One that is only disabled would still be copied twice for each node of a backward pass. */
    if (!is_on)
        watch.remove(watch.callback);
    else
        watch.callback = watch.add((struct torch_range_callback){
            .start = do_nothing, .sampled_share = 1.0, .scopes[TORCH_OPERATOR_SCOPE] = true, .needs_inputs = true});
}

static void give_up_models(void) {
    if (!watch.has_given_up_models)
        recorder_forget_unused_parameters();
    watch.has_given_up_models = true;
}

/* An average of the weights may be updated only once in a while, so a few steps are not enough to call a model unused.
 */
static bool watches_unused_model(void) {
    if (watch.has_given_up_models || !watch.steps)
        return false;
    if (watch.is_on && watch.steps < MOST_STEPS_FOR_MODELS && recorder_is_notable(recorder_note_unused_parameters()))
        return true;
    give_up_models();
    return false;
}

void uses_begin_step(void) {
    if (atomic_exchange(&watch.is_changing, true))
        return;
    KEEP_ERRNO;
    uint64_t peak_bytes = recorder_peak_total();
    bool has_risen = peak_bytes > watch.peak_bytes + watch.peak_bytes / RISE_DIVISOR;
    if ((atomic_exchange(&watch.is_wanted, false) || has_risen) && uses_can_be_watched()) {
        watch.peak_bytes = peak_bytes;
        watch.steps_left = WATCHED_STEPS;
    }
    switch_watch(watches_unused_model() || watch.steps_left > 0);
    watch.steps++;
    if (watch.steps_left)
        watch.steps_left--;
    watch.operators = 0;
    recorder_begin_step(watch.is_on);
    watch.is_changing = false;
}

bool uses_are_watched(void) {
    return watch.is_on;
}

void uses_watch_soon(void) {
    watch.is_wanted = true;
}

/* The child has its parent's callback, which the next step turns on or off as it needs. */
void uses_forked(void) {
    watch.is_changing = false;
    watch.peak_bytes = 0;
}

/* For a job whose next step does not come. */
static void end_watch(void) {
    if (atomic_exchange(&watch.is_changing, true))
        return;
    KEEP_ERRNO;
    watch.steps_left = 0;
    switch_watch(false);
    give_up_models();
    recorder_end_watch();
    watch.is_changing = false;
}

/* ---- Operators ---- */

struct batch {
    uint64_t addresses[BATCH];
    size_t count;
};

static void add_if_tensor(struct batch *batch, const struct torch_value *value) {
    uint64_t address = value->tag == TORCH_TENSOR_TAG ? shapes_block_of(value->tensor) : 0;
    if (!address)
        return;
    if (batch->count == BATCH) {
        recorder_tensors_used(batch->addresses, batch->count);
        batch->count = 0;
    }
    batch->addresses[batch->count++] = address;
}

static void report_arguments(struct torch_values arguments) {
    struct batch batch = {0};
    for (const struct torch_value *value = arguments.items; value < arguments.items + arguments.count; value++) {
        add_if_tensor(&batch, value);
        if (watch.is_tensor_list(value) || watch.is_optional_tensor_list(value))
            for (const struct torch_value *item = value->list->begin; item < value->list->end; item++)
                add_if_tensor(&batch, item);
    }
    recorder_tensors_used(batch.addresses, batch.count);
}

/* The dispatcher calls this only while some callback has asked for operators' arguments. */
EXPORTED void before_operator(void *range, const void *schema, uint16_t key, uint64_t keys,
                              struct torch_values arguments) __asm__(BEFORE_OPERATOR);
void before_operator(void *range, const void *schema, uint16_t key, uint64_t keys, struct torch_values arguments) {
    DECLARE_REAL(before_operator, BEFORE_OPERATOR);
    if (watch.is_on && (!recorder_is_recording() || watch.operators++ > MOST_OPERATORS_IN_STEP))
        end_watch();
    if (watch.is_on && job_is_followed())
        report_arguments(arguments);
    real(range, schema, key, keys, arguments);
}
