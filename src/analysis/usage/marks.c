#include "analysis/usage/marks.h"

#include "analysis/training/steps.h"
#include "base/numbers.h"

static bool overlap(struct window a, struct window b) {
    return a.from_ns <= b.to_ns && b.from_ns < a.to_ns;
}

static void add_recorded_phases(const struct profile *profile, struct window window, struct marks *marks) {
    static const enum phase phase_of[JOB_PHASES] = {
        [JOB_FORWARD] = PHASE_FORWARD, [JOB_BACKWARD] = PHASE_BACKWARD, [JOB_OPTIMIZER] = PHASE_OPTIMIZER};
    vec_each (start, &profile->phases) {
        struct window stretch = {start->time_ns,
                                 start == vec_last(&profile->phases) ? profile->end_ns : start[1].time_ns};
        if (start->phase != JOB_BETWEEN_PHASES && start->phase < JOB_PHASES && overlap(stretch, window))
            marks->phases.items[marks->phases.count++] = (struct phase_mark){stretch, phase_of[start->phase]};
    }
}

/* All that is not the backward pass or the optimizer is taken for the forward pass, so one phase alone tells nothing.
 */
static void add_inferred_phases(const struct subject *subject, struct window window, struct marks *marks) {
    const struct event *events = subject->device->events.items;
    if (subject->phases.count < 2)
        return;
    vec_each (run, &subject->phases) {
        uint32_t end_event = run == vec_last(&subject->phases) ? run->last_alloc_event : run[1].first_event;
        struct window stretch = {events[run->first_event].time_ns, events[end_event].time_ns};
        if (overlap(stretch, window))
            marks->phases.items[marks->phases.count++] = (struct phase_mark){stretch, run->phase};
    }
    marks->are_inferred = true;
}

/* Recorded steps keep the numbers that the summary and the findings give them. */
static struct loop_steps steps_to_mark(const struct subject *subject) {
    if (!subject->steps.count) {
        struct loop_steps found = steps_find(subject);
        return found.are_guessed ? (struct loop_steps){0} : found;
    }
    struct loop_steps steps = {.items = arena_array(subject->arena, struct loop_step, subject->steps.count),
                               .dropped = subject->profile->dropped_phases};
    vec_each (step, &subject->steps)
        steps.items[steps.count++].time_ns = step->time_ns;
    return steps;
}

/* The last step ends with its last phase, where there is one. */
static int64_t end_of_last_step(const struct subject *subject, const struct marks *marks, int64_t start_ns) {
    if (marks->phases.count && vec_last(&marks->phases)->window.to_ns > start_ns)
        return vec_last(&marks->phases)->window.to_ns;
    return GREATER(subject->profile->end_ns, start_ns + 1);
}

struct marks marks_of(const struct subject *subject, struct window window) {
    const struct profile *profile = subject->profile;
    struct loop_steps steps = steps_to_mark(subject);
    struct marks marks = {.lacks_steps = steps.dropped || (!subject->steps.count && profile->dropped_entries)};
    marks.phases.items = arena_array(subject->arena, struct phase_mark, profile->phases.count + subject->phases.count);
    if (profile->phases.count)
        add_recorded_phases(profile, window, &marks);
    else
        add_inferred_phases(subject, window, &marks);
    marks.steps.items = arena_array(subject->arena, struct window, steps.count);
    for (size_t i = 0; i < steps.count; i++) {
        int64_t start_ns = steps.items[i].time_ns;
        int64_t end_ns = i + 1 < steps.count ? steps.items[i + 1].time_ns : end_of_last_step(subject, &marks, start_ns);
        if (!overlap((struct window){start_ns, end_ns}, window))
            continue;
        if (!marks.steps.count)
            marks.first_step = i + 1;
        marks.steps.items[marks.steps.count++] = (struct window){start_ns, end_ns};
    }
    return marks;
}
