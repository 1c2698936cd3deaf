#include "advice/run.h"

#include "advice/forms.h"
#include "advice/unfinished.h"
#include "analysis/usage/tensors.h"
#include "profile/coverage.h"
#include "profile/history.h"

/* The step that failed is the largest. Two before it show what one step leaves to the next. */
enum { STEPS_UP_TO_FAILURE = 3 };

tick run_tick_at(const struct run *run, int64_t time_ns) {
    return tick_after_events(history_events_until(run->subject->device, GREATER(time_ns, 0) - 1));
}

/* ---- Passes ---- */

/* The calls of models between two times. */
struct calls {
    const struct phase_start *first; /* or NULL */
    bool has_training_mode;
};

static struct calls calls_between(const struct profile *profile, int64_t start_ns, int64_t last_ns) {
    struct calls calls = {0};
    vec_each (start, &profile->phases) {
        if (start->phase != JOB_FORWARD || start->time_ns < start_ns || start->time_ns > last_ns)
            continue;
        if (!calls.first)
            calls.first = start;
        calls.has_training_mode |= (start->flags & PHASE_IS_TRAINING) != 0;
    }
    return calls;
}

/* The step that a failure cut off, if a backward pass was to come in it; else NULL. Such a step calls a model in
 * training mode. It may call a teacher first and fail there, and then it began as the training step before it did. */
static const struct step_start *find_cut_off_training(const struct run *run) {
    const struct profile *profile = run->subject->profile;
    const struct recorded_steps *steps = &run->subject->steps;
    size_t begun = run->failure ? vec_count_up_to(steps, time_ns, run->failure->failure->time_ns) : 0;
    if (!begun)
        return NULL;
    const struct step_start *step = &steps->items[begun - 1];
    struct calls calls = calls_between(profile, step->time_ns, run->failure->failure->time_ns);
    if (calls.has_training_mode)
        return step;
    if (begun == 1 || !step[-1].has_backward)
        return NULL;
    struct calls before = calls_between(profile, step[-1].time_ns, step->time_ns - 1);
    bool begins_alike = calls.first && before.first && calls.first->model == before.first->model &&
                        calls.first->module == before.first->module && calls.first->flags == before.first->flags;
    return begins_alike && before.has_training_mode ? step : NULL;
}

static void list_recorded_passes(struct run *run) {
    const struct profile *profile = run->subject->profile;
    const struct recorded_steps *steps = &run->subject->steps;
    const struct step_start *cut_off_training = find_cut_off_training(run);
    vec_each (start, &profile->phases) {
        if (run->failure && start->time_ns > run->failure->failure->time_ns)
            break;
        size_t begun = vec_count_up_to(steps, time_ns, start->time_ns);
        if (!begun || steps->items[begun - 1].time_ns < profile->history_start_ns || start->phase >= JOB_PHASES)
            continue;
        const struct step_start *step = &steps->items[begun - 1];
        vec_push(&run->passes, (struct pass){.start = run_tick_at(run, start->time_ns),
                                             .step_start = run_tick_at(run, step->time_ns),
                                             .phase = start->phase,
                                             .is_in_training_step = step->has_backward || step == cut_off_training,
                                             .model = start->phase == JOB_FORWARD ? start->model : 0,
                                             .is_in_training_mode = start->flags & PHASE_IS_TRAINING});
    }
}

static void list_inferred_passes(struct run *run) {
    static const enum job_phase as_recorded[PHASES] = {JOB_FORWARD, JOB_BACKWARD, JOB_OPTIMIZER};
    const struct phases *phases = &run->subject->phases;
    enum phase ends_step = phases_have_optimizer(phases) ? PHASE_OPTIMIZER : PHASE_BACKWARD;
    tick step_start = TICK_START;
    vec_each (each, phases) {
        tick start = tick_after_events(each->first_event);
        if (each->phase == PHASE_FORWARD && (each == phases->items || each[-1].phase == ends_step))
            step_start = start;
        bool is_last = each == vec_last(phases);
        /* A history that begins in the middle of a step lacks what that step had made by then. */
        if (step_start != TICK_START || phases->count <= PHASES)
            vec_push(&run->passes, (struct pass){.start = start,
                                                 .step_start = step_start,
                                                 .phase = as_recorded[each->phase],
                                                 .is_in_training_step = each->phase != PHASE_FORWARD || !is_last ||
                                                                        (run->failure && phases->count > 1)});
    }
}

/* The first pass of the steps that are used. */
static size_t choose_first_pass(const struct run *run) {
    size_t first = run->passes.count, steps = 0;
    while (run->failure && first > 1 && steps < STEPS_UP_TO_FAILURE) {
        first--;
        if (run->passes.items[first].step_start != run->passes.items[first - 1].step_start)
            steps++;
    }
    return steps == STEPS_UP_TO_FAILURE ? first : 1;
}

static void list_passes(struct run *run) {
    const struct profile *profile = run->subject->profile;
    vec_push(&run->passes, (struct pass){.phase = JOB_BETWEEN_PHASES});
    if (profile->phases.count)
        list_recorded_passes(run);
    else
        list_inferred_passes(run);
    while (run->passes.count > 1 && vec_last(&run->passes)->start > run->end)
        run->passes.count--;

    size_t first = choose_first_pass(run);
    bool begins_late = first > 1 || coverage_lacks_history(profile) ||
                       (!profile->phases.count && run->passes.count <= run->subject->phases.count);
    memmove(run->passes.items + 1, run->passes.items + first, (run->passes.count - first) * sizeof(struct pass));
    run->passes.count -= first - 1;
    if (begins_late && run->passes.count > 1)
        run->first_event = (size_t)(run->passes.items[1].start >> 32) - 1;
    vec_each (pass, &run->passes)
        pass->end = pass == vec_last(&run->passes) ? TICK_NEVER : pass[1].start;
}

const struct pass *run_pass_at(const struct run *run, tick at) {
    return &run->passes.items[vec_count_up_to(&run->passes, start, at) - 1];
}

const struct pass *run_next_in_step(const struct run *run, const struct pass *pass, enum job_phase phase) {
    for (const struct pass *next = pass + 1; next <= vec_last(&run->passes) && next->step_start == pass->step_start;
         next++)
        if (next->phase == phase)
            return next;
    return NULL;
}

bool run_has_phase(const struct run *run, enum job_phase phase) {
    vec_each (pass, &run->passes)
        if (pass->phase == phase)
            return true;
    return false;
}

bool run_trains(const struct run *run) {
    vec_each (pass, &run->passes)
        if (pass->is_in_training_step)
            return true;
    return false;
}

bool run_is_open_ended(const struct run *run) {
    const struct out_of_memory_facts *failure = run->failure;
    if (!failure)
        return false;
    enum failure_cause cause = failure->cause;
    if (cause == CAUSE_PRIVATE_POOL || cause == CAUSE_ALLOCATION_LIMIT || cause == CAUSE_UNKNOWN)
        return true;
    if (run->failed_beside_teacher)
        return true;
    const struct failure_need *need = &failure->evidence.need;
    bool has_unknown_rest = need->basis == NEED_OF_REQUEST && !need->progress.layer_count && !failure->finished_steps &&
                            (failure->phase == JOB_FORWARD || failure->phase == JOB_BETWEEN_PHASES);
    return has_unknown_rest && cause != CAUSE_GROWTH && cause != CAUSE_FRAGMENTATION;
}

/* ---- Tensors ---- */

struct lister {
    struct run *run;
    struct live_tensors described; /* for each block */
    struct forms forms;
    struct roles roles;
    uint8_t *operations; /* for each stack: 1 + its enum operation, or 0 */
};

static enum operation operation_of(struct lister *lister, const struct live_tensor *described) {
    stack_id stack = described->block->stack;
    if (!lister->operations[stack])
        lister->operations[stack] =
            1 + (uint8_t)pytorch_operation(lister->run->subject->profile, stack, described->operator_name);
    return lister->operations[stack] - 1;
}

static void add_tensor(struct lister *lister, uint32_t number, tick born) {
    struct run *run = lister->run;
    const struct live_tensor *described = &lister->described.items[number];
    const struct block *block = described->block;
    const struct pass *pass = run_pass_at(run, born);
    bool is_freed = block->free_event < run->end_event;
    vec_push(&run->tensors,
             (struct tensor){
                 .block = block,
                 .form = forms_find(&lister->forms, block->tensor),
                 .pass = pass,
                 .born = born,
                 .freed = is_freed ? tick_of_event(block->free_event) : TICK_NEVER,
                 .asked_bytes = block_asked_bytes(block),
                 .bytes = block->size_bytes,
                 .like = number,
                 .category = described->category,
                 .operation = operation_of(lister, described),
                 .phase = born == TICK_START && block->phase < JOB_PHASES ? block->phase : pass->phase,
                 .is_scratch = described->category == CATEGORY_WORKSPACES && run->has_facts &&
                               roles_of_stack(&lister->roles, block->stack)->purpose != PURPOSE_WORKSPACE,
                 .is_saved = run->has_facts ? block->use == USE_SAVED : described->category == CATEGORY_ACTIVATIONS,
             });
}

/* A loss is computed outside any module, so only its free shows that it was saved. */
static void infer_saved(struct run *run) {
    vec_each (tensor, &run->tensors) {
        if (tensor->category == CATEGORY_UNKNOWN && tensor->phase == JOB_FORWARD && tensor->freed != TICK_NEVER &&
            run_pass_at(run, tensor->freed)->phase == JOB_BACKWARD) {
            tensor->category = CATEGORY_ACTIVATIONS;
            tensor->is_saved = true;
        }
    }
}

static void mark_piles(struct run *run) {
    vec_each (tensor, &run->tensors) {
        bool outlasts_step =
            tensor->freed == TICK_NEVER || run_pass_at(run, tensor->freed)->step_start > tensor->pass->step_start;
        tensor->is_piled_up =
            outlasts_step && findings_have_leak_at(run->findings, subject_site(run->subject, tensor->block->stack));
    }
}

static int by_age(const void *left, const void *right) {
    const struct tensor *a = left, *b = right;
    return a->block->born_ns != b->block->born_ns ? ORDER(a->block->born_ns, b->block->born_ns)
                                                  : ORDER(a->like, b->like);
}

static void list_tensors(struct run *run) {
    const struct subject *subject = run->subject;
    const struct device *device = subject->device;
    struct lister lister = {.run = run,
                            .described = tensors_of_history(subject),
                            .forms = forms_of(subject),
                            .roles = roles_of(subject),
                            .operations = arena_array(subject->arena, uint8_t, subject->profile->stacks.all.count)};
    for (uint32_t i = 0; i < device->blocks.count; i++)
        if (block_is_live(&device->blocks.items[i], run->first_event))
            add_tensor(&lister, i, TICK_START);
    vec_sort(&run->tensors, by_age);
    for (size_t i = run->first_event; i < run->end_event; i++)
        if (device->events.items[i].kind == EVENT_ALLOC)
            add_tensor(&lister, device->events.items[i].subject, tick_of_event(i));
    if (!run->has_facts)
        infer_saved(run);
    if (run->findings->count)
        mark_piles(run);
    if (run->failure)
        unfinished_carry_on(run, &lister.forms);

    size_t next = 0;
    vec_each (pass, &run->passes) {
        pass->first_tensor = (uint32_t)next;
        while (next < run->tensors.count && run->tensors.items[next].pass == pass)
            next++;
        pass->end_tensor = (uint32_t)next;
    }
}

/* ---- The whole ---- */

static void find_end(struct run *run) {
    const struct device *device = run->subject->device;
    run->end_event = device->events.count;
    vec_each (finding, run->findings)
        if (finding->kind == FINDING_OUT_OF_MEMORY && !finding->out_of_memory.was_survived)
            run->failure = &finding->out_of_memory;
    if (run->failure)
        run->end_event = history_events_until(device, run->failure->failure->time_ns);
    /* Where times tie, what was freed as the error unwound would seem to have come before it. */
    for (size_t i = run->end_event; run->failure && i > 0; i--) {
        if (device->events.items[i - 1].time_ns < run->failure->failure->time_ns)
            break;
        if (device->events.items[i - 1].kind == EVENT_FAILURE) {
            run->end_event = i;
            break;
        }
    }
    run->end = tick_after_events(run->end_event);
}

void run_init(struct run *run, const struct subject *subject, const struct findings *findings) {
    *run = (struct run){.subject = subject,
                        .findings = findings,
                        .code = pytorch_training_code(subject->profile),
                        .has_facts = roles_are_recorded(subject)};
    find_end(run);
    list_passes(run);
    list_tensors(run);
    size_t before_reset = history_events_before_reset(subject->profile, subject->device);
    if (before_reset && !run->failure)
        run->counted_from = tick_after_events(before_reset);
}

void run_free(struct run *run) {
    vec_free(&run->passes);
    vec_free(&run->tensors);
}
