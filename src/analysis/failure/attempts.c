#include "analysis/failure/attempts.h"

#include "analysis/training/steps.h"
#include "base/numbers.h"
#include "profile/launches.h"

/* A call in which one line allocates this often has a loop over layers, and so is not a layer itself. */
enum { LEAST_LAYERS = 4 };
/* With fewer, the frees between a line's allocations may be no part of a loop. */
enum { LEAST_ROUNDS = 3 };

static void add_step(struct failure_scene *scene, int64_t time_ns) {
    bool is_later = !scene->steps.count || time_ns > scene_step_start(scene);
    if (is_later && time_ns <= scene->failure->time_ns)
        vec_push(&scene->steps, (struct step_start){.time_ns = time_ns});
}

/* A step that fails never ends, so the call with which the program tries again begins a new one. */
static void add_recorded_steps(struct failure_scene *scene) {
    const struct subject *subject = scene->subject;
    size_t steps_before = 0, failures_before = 0;
    vec_each (start, &subject->profile->phases) {
        size_t steps = vec_count_up_to(&subject->steps, time_ns, start->time_ns);
        size_t failures = vec_count_up_to(&subject->device->failures, time_ns, start->time_ns);
        if (steps > steps_before || (failures > failures_before && start->phase == JOB_FORWARD))
            add_step(scene, start->time_ns);
        steps_before = steps;
        failures_before = failures;
    }
}

/* The traits of the code that allocated or freed a block at this event. False for another event, or with no stack. */
static bool read_traits(const struct subject *subject, const struct event *event, unsigned *traits) {
    if (event->kind != EVENT_ALLOC && event->kind != EVENT_FREE)
        return false;
    stack_id stack = event->kind == EVENT_ALLOC ? subject->device->blocks.items[event->subject].stack : event->stack;
    *traits = subject->phases.traits[stack];
    return profile_stack_is_known(subject->profile, stack);
}

/* What is known of the step so far, from the stacks of a file that has no phases. */
struct inferred_step {
    bool is_over; /* a backward pass has run, or an allocation has failed */
    bool has_layers, has_left_model;
    line_id first_line;
};

/* A step begins where a module first allocates after a backward pass, or where a whole model is called again. */
static void add_inferred_steps(struct failure_scene *scene) {
    const struct device *device = scene->subject->device;
    struct inferred_step step = {.is_over = true};
    struct map repeats = {0}; /* a call, a stack and a size -> how often */
    uint64_t calls = 0;
    vec_each (event, &device->events) {
        unsigned traits;
        step.is_over |= event->kind == EVENT_FAILURE;
        if (!read_traits(scene->subject, event, &traits))
            continue;
        step.is_over |= (traits & (IN_BACKWARD | IN_OPTIMIZER)) != 0;
        step.has_left_model |= !(traits & IN_MODULE_CALL);
        if (event->kind != EVENT_ALLOC || (traits & (IN_MODULE_CALL | IN_BACKWARD | IN_OPTIMIZER)) != IN_MODULE_CALL)
            continue;
        const struct block *block = &device->blocks.items[event->subject];
        line_id line = scene->line_of_stack[block->stack];
        if (step.has_left_model)
            calls++;
        if (step.is_over || (step.has_left_model && step.has_layers && line == step.first_line)) {
            add_step(scene, event->time_ns);
            step = (struct inferred_step){.first_line = line};
        }
        step.has_left_model = false;
        if (step.has_layers)
            continue;
        uint64_t key = hash_step(hash_step(calls, block->stack), block->size_bytes);
        map_put(&repeats, key, map_get(&repeats, key) + 1);
        step.has_layers = map_get(&repeats, key) >= LEAST_LAYERS;
    }
    map_free(&repeats);
}

static void add_steps_of_main_loop(struct failure_scene *scene) {
    struct loop_steps steps = steps_find(scene->subject);
    if (steps.count < LEAST_STEPS || steps.are_guessed)
        return;
    scene->steps.count = 0;
    vec_each (step, &steps)
        add_step(scene, step->time_ns);
}

/* Adds a step at each allocation by the line that failed; or with `after_frees`, only at its first since a free. Gives
 * the number of frees since the first. */
static size_t add_rounds(struct failure_scene *scene, bool after_frees) {
    const struct device *device = scene->subject->device;
    const struct failure *failure = scene->failure;
    size_t frees = 0;
    bool is_due = true;
    scene->steps.count = 0;
    vec_each (event, &device->events) {
        if (event->time_ns > failure->time_ns)
            break;
        if (event->kind == EVENT_FREE && scene->steps.count) {
            frees++;
            is_due = true;
        } else if (event->kind == EVENT_ALLOC && is_due &&
                   scene->line_of_stack[device->blocks.items[event->subject].stack] ==
                       scene->line_of_stack[failure->stack]) {
            add_step(scene, event->time_ns);
            is_due = !after_frees;
        }
    }
    if (is_due && scene->steps.count)
        add_step(scene, failure->time_ns);
    return frees;
}

/* A loop that fails after a few rounds is too short to be found as one, but the line that failed has run in each, maybe
 * several times. Loading data also allocates in a loop, and is told apart by freeing nothing and computing nothing. */
static void add_rounds_of_failed_line(struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    add_rounds(scene, true);
    if (scene->steps.count >= LEAST_ROUNDS)
        return;
    size_t frees = add_rounds(scene, false);
    if (!scene->steps.count)
        return;
    size_t rounds = scene->steps.count - 1;
    int64_t first_ns = scene->steps.items[0].time_ns;
    const struct launches *launches = subject_launches(scene->subject);
    size_t work = frees + launches->count - launches_by(launches, first_ns);
    if (work < rounds || (!frees && launches_may_only_fill(profile, launches, scene->live.count)))
        scene->steps.count = 0;
}

static void find_steps(struct failure_scene *scene) {
    const struct subject *subject = scene->subject;
    if (subject->steps.count) {
        add_recorded_steps(scene);
        return;
    }
    if (subject_has_training_frames(subject))
        add_inferred_steps(scene);
    if (scene->steps.count < 2)
        add_steps_of_main_loop(scene);
    /* In a framework, the line that failed may be a layer's. */
    if (!scene->steps.count && !subject->framework && profile_stack_is_known(subject->profile, scene->failure->stack))
        add_rounds_of_failed_line(scene);
}

static size_t count_finished_steps(const struct failure_scene *scene) {
    const struct device *device = scene->subject->device;
    size_t finished = 0;
    for (size_t i = 1; i < scene->steps.count; i++) {
        size_t failures_before = vec_count_up_to(&device->failures, time_ns, scene->steps.items[i - 1].time_ns - 1);
        size_t failures_by_end = vec_count_up_to(&device->failures, time_ns, scene->steps.items[i].time_ns - 1);
        if (failures_before == failures_by_end)
            finished++;
    }
    return finished;
}

void attempts_find(struct failure_scene *scene) {
    find_steps(scene);
    scene->finished_steps = count_finished_steps(scene);
}
