#include "analysis/fit/run.h"

#include "base/text.h"
#include "profile/history.h"
#include "profile/pools.h"
#include "profile/tensors.h"

/* How many later blocks may be live at once during the life of scratch memory. */
enum { MOST_ABOVE_SCRATCH = 2 };

/* Steps whose totals are this close are alike, and so are two peaks. */
#define ALIKE 0.99

/* Those that are told from frames alone may begin anywhere. */
static bool steps_are_recorded(const struct fit_run *run) {
    return run->steps.count && (run->subject->steps.count || vec_last(&run->steps)->kind == STEP_MARKED);
}

/* The time at which its first whole step starts, or NO_TIME. */
static int64_t first_whole_step_ns(const struct fit_run *run) {
    size_t first = steps_begun_by(&run->steps, run->subject->profile->history_start_ns);
    size_t ended = run->steps.count - (run->steps.count && run->was_stopped ? 1 : 0);
    return first < ended ? run->steps.items[first].time_ns : NO_TIME;
}

/* PyTorch's snapshots do not say that their ring has wrapped, but then their frames show training that is under way. */
static bool has_only_the_end_of_a_step(const struct phases *phases) {
    if (!phases->count || phases->items[0].phase == PHASE_FORWARD)
        return false;
    /* Python code that runs inside a backward pass can look like a forward one, so an optimizer is the surer sign. */
    enum phase divider = phases_have_optimizer(phases) ? PHASE_OPTIMIZER : PHASE_FORWARD;
    bool is_past_divider = false;
    vec_each (phase, phases) {
        if (is_past_divider && phase->phase == PHASE_BACKWARD)
            return false;
        is_past_divider |= phase->phase == divider;
    }
    return true;
}

static void measure_peaks(struct fit_run *run, int64_t start_ns) {
    const struct device *device = run->subject->device;
    struct level level = level_at_start(device);
    run->kept_peak_bytes = start_ns == NO_TIME ? level.live_bytes : 0;
    run->peak_reserved_bytes = GREATER(device->figures.peak_reserved_bytes, level.reserved_bytes);
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        if (event->time_ns >= start_ns)
            run->kept_peak_bytes = GREATER(run->kept_peak_bytes, level.live_bytes);
        run->peak_reserved_bytes = GREATER(run->peak_reserved_bytes, level.reserved_bytes);
    }
    /* The figures start anew when the program resets its peak, and the outline does not. */
    run->peak_bytes = GREATER(device->figures.peak_bytes, run->kept_peak_bytes);
    if (run->subject->profile->peak_reset_ns)
        vec_each (bucket, &device->outline)
            run->peak_bytes = GREATER(run->peak_bytes, bucket->highest_bytes);
}

static void find_coverage(struct fit_run *run) {
    const struct profile *profile = run->subject->profile;
    bool is_wrapped = coverage_lacks_history(profile);
    int64_t start_ns = is_wrapped && steps_are_recorded(run) ? first_whole_step_ns(run) : NO_TIME;
    if (start_ns != NO_TIME)
        run->first_event = history_events_until(&run->original.asked.device, start_ns - 1);
    measure_peaks(run, start_ns);
    run->shortfall = coverage_shortfall(profile);
    if (run->shortfall != SHORTFALL_NONE)
        run->gap = GAP_CUT_SHORT;
    else if (!run->subject->device->events.count)
        run->gap = GAP_NO_HISTORY;
    else if ((is_wrapped && steps_are_recorded(run) && start_ns == NO_TIME) ||
             has_only_the_end_of_a_step(&run->subject->phases))
        run->gap = GAP_NO_WHOLE_STEP;
    else if ((double)run->kept_peak_bytes < ALIKE * (double)run->peak_bytes)
        run->gap = GAP_LACKS_PEAK;
}

/* The first step sets things up and the last may be cut, so neither counts. Nor do steps of another kind. */
static bool steps_differ(const struct fit_run *run) {
    const struct device *device = run->subject->device;
    const struct loop_steps *steps = &run->steps;
    size_t first = GREATER(steps_begun_by(steps, run->subject->profile->history_start_ns), 1);
    if (first + 2 >= steps->count || !steps_are_recorded(run))
        return false;
    double *totals = xcalloc(steps->count + 1, sizeof *totals);
    vec_each (event, &device->events)
        if (event->kind == EVENT_ALLOC)
            totals[steps_begun_by(steps, event->time_ns)] +=
                (double)block_asked_bytes(&device->blocks.items[event->subject]);
    size_t largest = first, alike = 0, all = 0;
    for (size_t i = first; i + 1 < steps->count; i++)
        if (totals[i + 1] > totals[largest + 1])
            largest = i;
    for (size_t i = first; i + 1 < steps->count; i++) {
        if (steps->items[i].kind != steps->items[largest].kind)
            continue;
        all++;
        if (totals[i + 1] >= ALIKE * totals[largest + 1])
            alike++;
    }
    free(totals);
    return 2 * alike <= all;
}

struct lister {
    struct fit_run *run;
    const struct stack_key *keys;
    uint32_t *live_request; /* for each block, its request + 1; 0 if the program does not hold it */
    uint64_t *module_keys;  /* for each list of a tensor's facts; 0 until it is needed */
};

static uint64_t module_key(struct lister *lister, const struct block *block) {
    const struct profile *profile = lister->run->subject->profile;
    uint64_t *key = &lister->module_keys[block->tensor];
    if (!*key) {
        const char *module = profile_text(profile, tensor_module(profile, block));
        *key = hash_bytes(module, strlen(module));
    }
    return *key;
}

static void add_request(struct lister *lister, uint32_t number) {
    struct fit_run *run = lister->run;
    const struct block *block = &run->original.asked.device.blocks.items[number];
    const struct stack_key *key = &lister->keys[block->stack];
    vec_push(&run->moves, (struct move){(uint32_t)run->requests.count});
    vec_push(&run->requests,
             (struct request){.line = key->line,
                              .detail = hash_step(hash_step(key->line, key->operators), module_key(lister, block)),
                              .bytes = GREATER(block->size_bytes, 1),
                              .block = number,
                              .has_stack = profile_stack_is_known(run->subject->profile, block->stack),
                              .is_in_tuned_library = key->is_in_tuned_library});
    lister->live_request[number] = (uint32_t)run->requests.count;
}

static void add_free(struct lister *lister, uint32_t number) {
    struct fit_run *run = lister->run;
    uint32_t live = lister->live_request[number];
    if (!live)
        return;
    lister->live_request[number] = 0;
    vec_push(&run->moves, (struct move){live - 1, .is_free = true});
}

static void list_requests(struct fit_run *run, const struct stack_key *keys) {
    const struct device *device = &run->original.asked.device;
    struct lister lister = {.run = run,
                            .keys = keys,
                            .live_request = xcalloc(device->blocks.count + 1, sizeof(uint32_t)),
                            .module_keys = xcalloc(run->subject->profile->metadata.all.count + 1, sizeof(uint64_t))};
    vec_each (older, &run->original.older_blocks)
        if (block_is_live(&device->blocks.items[*older], run->first_event))
            add_request(&lister, *older);
    for (size_t i = 0; i < run->first_event; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_ALLOC && block_is_live(&device->blocks.items[event->subject], run->first_event))
            add_request(&lister, event->subject);
    }
    run->older_count = run->requests.count;
    for (size_t i = run->first_event; i < run->end_event; i++) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_ALLOC)
            add_request(&lister, event->subject);
        else if (event->kind == EVENT_FREE_REQUESTED || event->kind == EVENT_FREE)
            add_free(&lister, event->subject);
    }
    free(lister.live_request);
    free(lister.module_keys);
}

static void mark_scratch(struct fit_run *run) {
    /* The requests from the oldest that is live to the newest, and how high that pile has been since each. */
    struct piled {
        uint32_t request, highest;
    } *pile = xcalloc(run->requests.count + 1, sizeof *pile);
    bool *is_freed = xcalloc(run->requests.count + 1, sizeof *is_freed);
    uint32_t height = 0;
    vec_each (move, &run->moves) {
        if (!move->is_free) {
            pile[height] = (struct piled){move->request, height + 1};
            height++;
            continue;
        }
        const struct piled *top = &pile[height - 1];
        run->requests.items[move->request].is_scratch = move->request >= run->older_count &&
                                                        top->request == move->request &&
                                                        top->highest <= height + MOST_ABOVE_SCRATCH;
        is_freed[move->request] = true;
        for (; height && is_freed[pile[height - 1].request]; height--)
            if (height > 1)
                pile[height - 2].highest = GREATER(pile[height - 2].highest, pile[height - 1].highest);
    }
    free(pile);
    free(is_freed);
}

static void count_frees(struct fit_run *run) {
    size_t frees = 0;
    vec_each (move, &run->moves) {
        struct request *request = &run->requests.items[move->request];
        if (!move->is_free)
            request->frees_before = (uint8_t)LESSER(frees, UINT8_MAX);
        if (!request->is_scratch)
            frees = move->is_free ? frees + 1 : 0;
    }
}

/* Where in its last step a run was stopped is chance, and the blocks that were live just then would be paired unlike
 * those of a whole step. So that step is left out, if the others have all that it shows. */
static size_t find_end_event(const struct fit_run *run) {
    enum { LEAST_WHOLE_STEPS = 2 };
    const struct device *device = &run->original.asked.device;
    if (!run->was_stopped || run->steps.count <= LEAST_WHOLE_STEPS || run->steps_differ)
        return device->events.count;
    const struct figures *figures = &run->subject->device->figures;
    const struct loop_step *last = vec_last(&run->steps);
    bool has_whole_steps = history_events_until(device, last[-LEAST_WHOLE_STEPS].time_ns) >= run->first_event;
    bool adds_nothing =
        last->kind == last[-1].kind && GREATER(figures->peak_ns, figures->peak_reserved_ns) < last->time_ns;
    return has_whole_steps && adds_nothing ? history_events_until(device, last->time_ns - 1) : device->events.count;
}

void fit_run_init(struct fit_run *run, uint64_t value, const struct subject *subject, const struct stack_key *keys) {
    const struct profile *profile = subject->profile;
    const struct pool *modelled = pools_with_model(subject->device);
    *run = (struct fit_run){.value = value,
                            .subject = subject,
                            .sizes_are_rounded = modelled && (modelled->unknown & UNKNOWN_ASKED_SIZES),
                            .steps = steps_find(subject),
                            .was_stopped = text_is(profile_text(profile, profile->ending), ENDING_OF_DUMP)};
    original_init(&run->original, profile, subject->device);
    find_coverage(run);
    run->steps_differ = steps_differ(run);
    run->end_event = find_end_event(run);
    list_requests(run, keys);
    mark_scratch(run);
    count_frees(run);
}

void fit_run_free(struct fit_run *run) {
    vec_free(&run->requests);
    vec_free(&run->moves);
    original_free(&run->original);
}
