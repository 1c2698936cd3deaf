#include "analysis/training/steps.h"

#include "analysis/training/climbs.h"
#include "analysis/training/step_ranges.h"
#include "base/numbers.h"

/* A step may call its model a few times more than another does. This many more is a loop of its own. */
enum { LEAST_SPARE_CALLS = 4 };

/* The calls of a model, and the backward passes between them. */
struct passes {
    struct pass {
        int64_t time_ns;
        bool is_backward;
    } * items;
    size_t count, capacity;
};

static void add_step(struct loop_steps *steps, int64_t time_ns, enum step_kind kind) {
    vec_push(steps, (struct loop_step){.time_ns = time_ns, .kind = kind});
}

static size_t calls_from(const struct passes *passes, size_t first) {
    size_t end = first;
    while (end < passes->count && !passes->items[end].is_backward)
        end++;
    return end - first;
}

/* The fewest calls that lead to a backward pass; 0 if there is none. */
static size_t calls_in_training_step(const struct passes *passes) {
    size_t fewest = 0;
    for (size_t at = 0; at < passes->count;) {
        size_t calls = calls_from(passes, at);
        /* A history may start in the middle of a step. */
        bool is_whole = at + calls < passes->count && (at > 0 || calls + 1 == passes->count);
        if (calls && is_whole && (!fewest || calls < fewest))
            fewest = calls;
        at += calls + 1;
    }
    return fewest;
}

/* Calls that no backward pass needs are evaluation, whatever mode the model is in. */
static void add_spare_calls(const struct passes *passes, struct loop_steps *steps) {
    size_t usual = calls_in_training_step(passes);
    for (size_t at = 0; usual && at < passes->count;) {
        size_t calls = calls_from(passes, at);
        if (calls >= usual + LEAST_SPARE_CALLS) {
            size_t spare = at + calls < passes->count ? calls - usual : calls;
            for (size_t i = 0; i < spare; i++)
                add_step(steps, passes->items[at + i].time_ns, STEP_INFERENCE);
            if (spare < calls)
                add_step(steps, passes->items[at + spare].time_ns, STEP_TRAINING);
        }
        at += calls + 1;
    }
}

/* ---- From recorded phases ---- */

/* Of the calls in training mode, only those of the first module after each backward pass. */
static struct passes recorded_passes(const struct profile *profile) {
    struct passes passes = {0};
    const struct phase_start *first = NULL;
    vec_each (start, &profile->phases) {
        if (start->phase == JOB_BACKWARD) {
            vec_push(&passes, (struct pass){start->time_ns, .is_backward = true});
            first = NULL;
        } else if (start->phase == JOB_FORWARD && start->flags == PHASE_IS_TRAINING) {
            first = first ? first : start;
            if (start->model == first->model && start->module == first->module)
                vec_push(&passes, (struct pass){start->time_ns});
        }
    }
    return passes;
}

static void from_phases(const struct subject *subject, bool in_episodes, struct loop_steps *steps) {
    const struct profile *profile = subject->profile;
    vec_each (step, &subject->steps) {
        if (step->decodes && steps->count && vec_last(steps)->kind == STEP_INFERENCE)
            vec_last(steps)->generates = true;
        else
            add_step(steps, step->time_ns, step->has_backward ? STEP_TRAINING : STEP_INFERENCE);
    }
    /* A run that was cut short in the forward pass of a step was still training. */
    if (steps->count > 1 && vec_last(steps)[-1].kind == STEP_TRAINING)
        vec_last(steps)->kind = STEP_TRAINING;
    struct passes passes = recorded_passes(profile);
    if (!in_episodes)
        add_spare_calls(&passes, steps);
    vec_free(&passes);
    steps->dropped = (uint64_t)((double)profile->dropped_phases * (double)steps->count / (double)profile->phases.count);
}

/* ---- From ranges ---- */

/* Stacks cannot tell an evaluation from an episode that ends in a backward pass. So beside ranges, the calls that they
 * suggest are trusted only if all come after the last range. */
static bool inferred_calls_are_doubtful(const struct loop_steps *steps, const struct step_ranges *ranges) {
    vec_each (step, steps)
        if (step->kind == STEP_INFERENCE && step->time_ns <= vec_last(ranges)->end_ns)
            return true;
    return steps->are_guessed;
}

static void from_ranges(const struct subject *subject, struct loop_steps *steps) {
    struct step_ranges ranges = ranges_that_are_steps(subject);
    if (!ranges.count)
        return;
    if (!subject->steps.count && inferred_calls_are_doubtful(steps, &ranges)) {
        steps->count = 0;
        steps->are_guessed = false;
    }
    /* A program that marks the steps of its training seldom marks those of its evaluation. */
    size_t unmarked = 0;
    vec_each (step, steps) {
        size_t begun = vec_count_up_to(&ranges, start_ns, step->time_ns);
        if (step->kind == STEP_INFERENCE && begun && step->time_ns > ranges.items[begun - 1].end_ns)
            steps->items[unmarked++] = *step;
    }
    steps->count = unmarked;
    vec_each (range, &ranges)
        add_step(steps, range->start_ns, STEP_MARKED);
    steps->dropped = ranges.dropped;
    vec_free(&ranges);
}

/* ---- From the frames of a file that has neither ---- */

/* A call begins where a module allocates after something that is none did. */
static struct passes inferred_passes(const struct subject *subject) {
    enum place { OUTSIDE, IN_CALL, IN_BACKWARD_PASS } before = OUTSIDE;
    struct passes passes = {0};
    vec_each (event, &subject->device->events) {
        if (event->kind != EVENT_ALLOC)
            continue;
        unsigned traits = subject->phases.traits[subject->device->blocks.items[event->subject].stack];
        enum place place = OUTSIDE;
        if (traits & IN_BACKWARD)
            place = IN_BACKWARD_PASS;
        else if (traits & IN_MODULE_CALL)
            place = IN_CALL;
        /* Python code that autograd's own thread calls has no frame that shows it, and does not end the pass. */
        bool goes_on = place == IN_BACKWARD_PASS && passes.count && vec_last(&passes)->is_backward;
        if (place != before && place != OUTSIDE && !goes_on)
            vec_push(&passes, (struct pass){event->time_ns, .is_backward = place == IN_BACKWARD_PASS});
        before = place;
    }
    return passes;
}

static void from_frames(const struct subject *subject, struct loop_steps *steps) {
    struct passes passes = inferred_passes(subject);
    bool trains = false;
    vec_each (pass, &passes)
        trains |= pass->is_backward;
    for (size_t i = 0; i < passes.count; i++) {
        if (!trains)
            add_step(steps, passes.items[i].time_ns, STEP_INFERENCE);
        else if (i == 0 || passes.items[i - 1].is_backward)
            add_step(steps, passes.items[i].time_ns, STEP_TRAINING);
    }
    add_spare_calls(&passes, steps);
    steps->are_guessed = !trains;
    vec_free(&passes);
}

/* Of two at one time, inference comes first. */
static int by_time(const void *left, const void *right) {
    const struct loop_step *a = left, *b = right;
    return a->time_ns != b->time_ns ? ORDER(a->time_ns, b->time_ns)
                                    : ORDER(b->kind == STEP_INFERENCE, a->kind == STEP_INFERENCE);
}

static struct loop_steps find(const struct subject *subject, bool in_episodes) {
    struct loop_steps steps = {0};
    if (subject->steps.count)
        from_phases(subject, in_episodes, &steps);
    bool has_phases = steps.count > 0;
    if (!has_phases && subject_has_training_frames(subject))
        from_frames(subject, &steps);
    if (!has_phases || ranges_are_named_step(subject->profile))
        from_ranges(subject, &steps);
    vec_sort(&steps, by_time);

    struct loop_steps kept = {.items = arena_array(subject->arena, struct loop_step, steps.count + 1),
                              .dropped = steps.dropped,
                              .are_guessed = steps.are_guessed};
    vec_each (step, &steps)
        if (!kept.count || step->time_ns > vec_last(&kept)->time_ns)
            kept.items[kept.count++] = *step;
    vec_free(&steps);
    return kept;
}

/* Many calls of a model may lead to one backward pass, as an episode of reinforcement learning does. They look like
 * evaluation, but that pass frees what they piled up. */
static bool has_episodes(const struct profile *profile, const struct loop_steps *steps, struct climbs climbs) {
    vec_each (climb, &climbs) {
        bool rose_in_inference = false;
        vec_each (record, climb) {
            size_t step = steps_begun_by(steps, record->time_ns);
            rose_in_inference |= step && steps->items[step - 1].kind == STEP_INFERENCE;
            if (!record->fell_ns)
                continue;
            size_t begun = vec_count_up_to(&profile->phases, time_ns, record->fell_ns);
            if (rose_in_inference && begun && profile->phases.items[begun - 1].phase == JOB_BACKWARD)
                return true;
            rose_in_inference = false;
        }
    }
    return false;
}

static bool has_inference(const struct loop_steps *steps) {
    vec_each (step, steps)
        if (step->kind == STEP_INFERENCE)
            return true;
    return false;
}

struct loop_steps steps_find(const struct subject *subject) {
    struct loop_steps steps = find(subject, false);
    /* Climbs are costly, and only recorded phases can show an episode. */
    if (subject->profile->phases.count && has_inference(&steps) &&
        has_episodes(subject->profile, &steps, climbs_of(subject)))
        return find(subject, true);
    return steps;
}
