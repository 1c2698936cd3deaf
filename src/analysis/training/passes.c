#include "analysis/training/passes.h"

const char *const job_phase_names[JOB_PHASES] = {NULL, "forward", "backward", "optimizer"};

/* What ends a step of training in this job. */
enum step_end { AT_OPTIMIZER, AT_BACKWARD, AT_NOTHING };

/* The step so far. */
struct step {
    const struct phase_start *first_call; /* of a model, or NULL */
    bool has_training_call, has_backward, is_over;
};

static enum step_end find_step_end(const struct profile *profile) {
    enum step_end end = AT_NOTHING;
    vec_each (start, &profile->phases) {
        if (start->phase == JOB_OPTIMIZER)
            return AT_OPTIMIZER;
        if (start->phase == JOB_BACKWARD)
            end = AT_BACKWARD;
    }
    return end;
}

/* In evaluation and generation, a step is a call of the model. But training may call it several times for one step,
 * and may call other models, such as a teacher, with no gradients. */
static bool call_begins_step(const struct step *step, const struct phase_start *call, enum step_end end) {
    if (!step->first_call || step->has_backward)
        return false;
    if (step->has_training_call && end != AT_NOTHING)
        return false;
    return call->model == step->first_call->model && call->module == step->first_call->module;
}

/* Follows the step through one more phase. Gives whether that phase is the first of a new one. */
static bool advance(struct step *step, const struct phase_start *start, enum step_end end) {
    bool is_call = start->phase == JOB_FORWARD && !(start->flags & PHASE_GOES_ON);
    bool is_pass = is_call || start->phase == JOB_BACKWARD;
    bool begins_step = (is_pass && step->is_over) || (is_call && call_begins_step(step, start, end));
    if (begins_step)
        *step = (struct step){0};
    if (is_call && !step->first_call)
        step->first_call = start;
    step->has_training_call |= is_call && (start->flags & PHASE_IS_TRAINING);
    step->has_backward |= start->phase == JOB_BACKWARD;
    if ((start->flags & PHASE_ENDS_OPTIMIZER) || (start->phase == JOB_BACKWARD && end == AT_BACKWARD))
        step->is_over = true;
    return begins_step;
}

struct recorded_steps passes_find_steps(const struct profile *profile, struct arena *arena) {
    struct recorded_steps steps = {.items = arena_array(arena, struct step_start, profile->phases.count + 1)};
    enum step_end end = find_step_end(profile);
    struct step step = {.is_over = true};
    vec_each (start, &profile->phases) {
        if (advance(&step, start, end))
            steps.items[steps.count++] = (struct step_start){start->time_ns, .decodes = start->flags & PHASE_DECODES};
        if (steps.count)
            vec_last(&steps)->has_backward = step.has_backward;
    }
    return steps;
}

struct job_position passes_position_at(const struct profile *profile, const struct recorded_steps *steps,
                                       int64_t time_ns) {
    struct job_position position = {.phase = JOB_BETWEEN_PHASES};
    size_t begun = vec_count_up_to(&profile->phases, time_ns, time_ns);
    if (begun && profile->phases.items[begun - 1].phase < JOB_PHASES)
        position.phase = profile->phases.items[begun - 1].phase;
    if (profile->dropped_phases)
        return position;
    position.step = vec_count_up_to(steps, time_ns, time_ns);
    return position;
}
