/* Growth in a loop whose steps are known. */
#include "analysis/leaks/loops.h"
#include "base/numbers.h"
#include "frameworks/recognize.h"

/* Sizes that vary set a few records by chance, so growth in size alone needs more of them. */
enum { LEAST_PLACES_OF_BUFFER = 5 };

/* A buffer also grows from step to step if the batches do, or the sequence that is being generated. */
static bool buffer_is_hoarded(const struct pile_judge *judge, const struct rise *rise, const struct pile *pile) {
    if (rise->places < LEAST_PLACES_OF_BUFFER || judge_is_mostly(judge, pile->site, USE_INPUT))
        return false;
    /* A cache that grows from one request to the next was handed on, and never cut. */
    if (pile->is_of_requests && pile->is_kv_cache)
        return true;
    /* What a model computes follows the size of its input. Only a store of its own, which it joins things to, does not.
     */
    bool may_be_tokens = pile->step_kind == STEP_INFERENCE && !pile->is_of_requests;
    if (judge_is_in_pass(judge, rise) &&
        (may_be_tokens || !recognize_concatenation(judge->subject->profile, pile->stack)))
        return false;
    size_t last_step = steps_begun_by(judge->steps, pile->last_ns);
    size_t recent_steps = LESSER((size_t)(2 * rise->gap), last_step);
    int64_t lately_ns = recent_steps ? judge->steps->items[last_step - recent_steps].time_ns : pile->last_ns;
    bool is_latest = judge->larger_work[0].origin == roles_origin_key(judge->roles, pile->stack);
    const struct larger_work *other = &judge->larger_work[is_latest ? 1 : 0];
    return other->time_ns < lately_ns;
}

/* Where each token passes for a step, what grows with nearly every one is a part of a single call's result. */
static bool grows_with_tokens(const struct pile_judge *judge, const struct rise *rise, const struct pile *pile) {
    return pile->step_kind == STEP_INFERENCE && !pile->is_of_requests && rise->gap < 2 &&
           recognize_generation(judge->subject->profile, rise->first->stack);
}

/* The number of the first step after `step` that is of another kind, or one more than the last. */
static size_t end_of_run(const struct loop_steps *steps, const size_t *of_kind, size_t step) {
    size_t low = step, high = steps->count + 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (of_kind[middle] - of_kind[step] == middle - step)
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* False if it stopped while its loop went on, or is a store that the loop around it uses and empties. */
static bool find_end(const struct pile_judge *judge, const struct rise *rise, struct pile *pile) {
    const struct loop_steps *steps = judge->steps;
    size_t first = GREATER((size_t)rise->first_place, 1), last = (size_t)rise->last_place;
    const size_t *of_kind = judge->steps_of_kind[pile->step_kind];
    double own_steps = (double)(of_kind[last] - of_kind[first]);
    double own_gap = GREATER(rise->gap * own_steps / (double)(last - first), 1);
    bool lasts = !growth_has_stopped((double)(of_kind[steps->count] - of_kind[last]), own_gap, own_steps);
    /* What the loop gives back while it still has steps to go is no leak. */
    if (rise->fell_ns != INT64_MAX && steps_begun_by(steps, rise->fell_ns) > last + 1)
        lasts = lasts && of_kind[steps->count] == of_kind[steps_begun_by(steps, rise->fell_ns)];
    size_t next_run = end_of_run(steps, of_kind, last);
    bool is_in_one_run = of_kind[last] - of_kind[first] == last - first;
    if (pile->step_kind != STEP_INFERENCE || next_run > steps->count || !is_in_one_run)
        return lasts;
    if (growth_has_stopped((double)(next_run - 1 - last), own_gap, own_steps))
        return false;
    bool is_given_back = rise->fell_ns <= steps->items[next_run - 1].time_ns;
    pile->end = is_given_back ? PILE_WAS_GIVEN_BACK : PILE_WAS_KEPT_FOR_LATER;
    return true;
}

/* What grows once after each evaluation belongs to the epoch, and so is counted by the steps of training. */
static bool grows_once_an_epoch(const struct pile_judge *judge, const struct rise *rise) {
    const struct loop_steps *steps = judge->steps;
    vec_each (record, rise->leader) {
        size_t next = steps_begun_by(steps, record->time_ns);
        if (next < steps->count && steps->items[next].kind != STEP_TRAINING)
            return false;
    }
    return true;
}

/* That in which most of the leader's records were set. */
static enum step_kind kind_of_loop(const struct pile_judge *judge, const struct rise *rise) {
    size_t counts[STEP_KINDS] = {0};
    vec_each (record, rise->leader) {
        size_t step = steps_begun_by(judge->steps, record->time_ns);
        if (step)
            counts[judge->steps->items[step - 1].kind]++;
    }
    enum step_kind most = vec_last(judge->steps)->kind;
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++)
        if (counts[kind] > counts[most])
            most = kind;
    return most == STEP_INFERENCE && grows_once_an_epoch(judge, rise) ? STEP_TRAINING : most;
}

bool pile_over_steps(const struct pile_judge *judge, struct climbs climbs, struct pile *pile) {
    const struct loop_steps *steps = judge->steps;
    bool starts_before_steps = steps->dropped && climbs.items->items->time_ns < steps->items[0].time_ns &&
                               judge->subject->device->records.count;
    struct axis axis = {steps, .all_allocs = starts_before_steps ? judge->subject->device->figures.allocs : 0};
    struct rise rise;
    if (!rise_measure(climbs, axis, &rise) || !rise.is_steady)
        return false;
    *pile = judge_pile_of(judge, &rise);
    pile->has_steps = true;
    pile->step_kind = kind_of_loop(judge, &rise);
    pile->steps = rise.last_place - rise.first_place;
    pile->step_bytes = rise.gained_bytes / rise.length;
    size_t first = steps_begun_by(steps, pile->first_ns), last = steps_begun_by(steps, pile->last_ns);
    pile->is_of_requests = judge->generating_steps[last] > judge->generating_steps[first];
    if ((pile->is_one_buffer && !buffer_is_hoarded(judge, &rise, pile)) || grows_with_tokens(judge, &rise, pile))
        return false;
    if (starts_before_steps) {
        double all_steps = (double)steps->count + (double)steps->dropped;
        return !growth_has_stopped(all_steps - rise.last_place, rise.gap, pile->steps);
    }
    /* Steps of another kind in between, such as those of evaluation, add nothing, and do not count. */
    const size_t *of_kind = judge->steps_of_kind[pile->step_kind];
    size_t from = (size_t)rise.from_place, to = (size_t)(rise.from_place + rise.length);
    if (of_kind[to] > of_kind[from]) {
        pile->step_bytes = rise.gained_bytes / (double)(of_kind[to] - of_kind[from]);
        pile->steps = (double)(of_kind[last] - of_kind[first]);
    }
    return find_end(judge, &rise, pile);
}
