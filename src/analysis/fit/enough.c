#include "analysis/fit/enough.h"

#include "analysis/training/steps.h"

/* Until an optimizer has stepped, each backward pass looks like a whole step, though it may only add to the gradients
 * of one. Hardly any job accumulates more than this many. */
enum { MOST_ACCUMULATED = 128 };

bool enough_steps_are_over(const struct subject *subject, uint64_t wanted) {
    struct loop_steps steps = steps_find(subject);
    if (steps.are_guessed)
        return false;
    uint64_t over[STEP_KINDS] = {0};
    bool trains = false, has_optimizer = false;
    vec_each (step, &steps) {
        trains |= step->kind != STEP_INFERENCE;
        /* A marked step is listed once it has ended, and any other as it begins. */
        if (step->kind == STEP_MARKED || step != vec_last(&steps))
            over[step->kind]++;
    }
    vec_each (phase, &subject->profile->phases)
        has_optimizer |= phase->phase == JOB_OPTIMIZER;
    if (!trains)
        return over[STEP_INFERENCE] >= wanted;
    if (over[STEP_MARKED])
        return over[STEP_MARKED] >= wanted;
    return over[STEP_TRAINING] >= wanted && (has_optimizer || over[STEP_TRAINING] > MOST_ACCUMULATED);
}
