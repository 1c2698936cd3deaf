#include "analysis/leaks/piles.h"

#include "analysis/leaks/loops.h"
#include "base/numbers.h"

static bool is_within_one_step(const struct pile_judge *judge, struct climbs climbs) {
    size_t first = SIZE_MAX, last = 0;
    vec_each (climb, &climbs) {
        if (climb->count > 2) {
            first = LESSER(first, steps_begun_by(judge->steps, climb->items->time_ns));
            last = GREATER(last, steps_begun_by(judge->steps, vec_last(climb)->time_ns));
        }
    }
    return last <= first || judge->steps->count < LEAST_STEPS;
}

static bool find_at_site(const struct pile_judge *judge, struct climbs climbs, struct pile *pile) {
    /* Each graph that is captured must keep its outputs, and capturing one for each size is a part of setting up. */
    const struct site_uses *uses = &judge->uses[climbs.items->site];
    if (uses->captured_bytes > uses->all_bytes / 2)
        return false;
    if (judge->steps->count >= LEAST_STEPS && pile_over_steps(judge, climbs, pile))
        return true;
    return piles_need_no_steps(judge->subject) && is_within_one_step(judge, climbs) &&
           pile_over_turns(judge, climbs, pile);
}

bool piles_need_no_steps(const struct subject *subject) {
    return profile_is_recording(subject->profile);
}

struct piles piles_find(const struct subject *subject, struct loop_steps *steps) {
    struct climbs climbs = climbs_of(subject);
    *steps = steps_find(subject);
    struct pile_judge judge = judge_of(subject, steps, climbs);
    struct piles piles = {0};
    for (size_t first = 0; first < judge.climbs.count;) {
        struct climbs of_site = {&judge.climbs.items[first]};
        while (first < judge.climbs.count && judge.climbs.items[first].site == of_site.items->site) {
            of_site.count++;
            first++;
        }
        struct pile pile;
        if (find_at_site(&judge, of_site, &pile))
            vec_push(&piles, pile);
    }
    judge_free(&judge);
    return piles;
}
