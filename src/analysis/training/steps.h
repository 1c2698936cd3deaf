/* Where a program's loops come round again. docs/leaks.md gives the rules. */
#pragma once

#include "analysis/subject.h"

enum { LEAST_STEPS = 5 };

enum step_kind {
    STEP_TRAINING,
    STEP_INFERENCE, /* a call of a model, or all the calls that generate one sequence */
    STEP_MARKED,    /* a range of the program's own */
    STEP_KINDS
};

/* They live as long as the subject's arena. */
struct loop_steps {
    struct loop_step {
        int64_t time_ns;
        enum step_kind kind;
        bool generates; /* it goes on token by token */
    } * items;
    size_t count, capacity;
    uint64_t dropped; /* about how many came before these, and were not kept */
    bool are_guessed; /* they are calls of modules, in a file that cannot tell a model from a layer */
};

/* From ranges named `step`, recorded phases, other ranges, or a framework's frames. There may be none.
 * An episode, whose many calls of a model all lead to one backward pass, is one step of training. */
struct loop_steps steps_find(const struct subject *subject);

/* The number of the step that a time lies in, from 1. It is 0 before the first. */
static inline size_t steps_begun_by(const struct loop_steps *steps, int64_t time_ns) {
    return vec_count_up_to(steps, time_ns, time_ns);
}
