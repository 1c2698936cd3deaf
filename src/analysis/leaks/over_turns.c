/* Growth in a loop that is known only by what recurs in it. */
#include "analysis/leaks/loops.h"
#include "base/numbers.h"
#include "frameworks/recognize.h"

/* A shorter loop that ended before the job failed is taken to have loaded what the job needs. */
enum { LEAST_TURNS_OF_MAIN_LOOP = 32 };

/* Loading a model also allocates in a loop. But it runs no kernel, where the program does, and seldom frees. */
static bool does_work(const struct pile_judge *judge, const struct rise *rise, double turns) {
    bool frees = (double)(rise->last->frees - rise->first->frees) >= turns / 2;
    size_t launches = launches_by(subject_launches(judge->subject), rise->last->time_ns) -
                      launches_by(subject_launches(judge->subject), rise->first->time_ns);
    if (judge->subject->steps.count) {
        /* A job with known steps has many short loops over its parameters. Those differ in size. */
        const struct stack_record *top = vec_last(rise->leader);
        return frees && top->bytes / GREATER(top->blocks, 1) == rise->first->bytes / GREATER(rise->first->blocks, 1);
    }
    if (launches_by(subject_launches(judge->subject), INT64_MAX) >
            launches_by(subject_launches(judge->subject), rise->last->time_ns) + LEAST_STEPS &&
        !launches)
        return false;
    return frees || (double)launches >= turns / 2;
}

static bool work_goes_on(const struct pile_judge *judge, const struct rise *rise, double turns) {
    const struct device *device = judge->subject->device;
    double launches = (double)launches_by(subject_launches(judge->subject), rise->last->time_ns);
    double work = rise->last_place - rise->first_place + launches -
                  (double)launches_by(subject_launches(judge->subject), rise->first->time_ns);
    double later =
        (double)device->figures.allocs - rise->last_place + (double)subject_launches(judge->subject)->count - launches;
    return growth_has_stopped(later - work / turns, work / turns, work);
}

static uint64_t allocs_at(const struct subject *subject, site_id site) {
    uint64_t allocs = 0;
    vec_each (holder, &subject->device->holders)
        if (subject_site(subject, holder->stack) == site)
            allocs += holder->allocs;
    return allocs;
}

/* A run that ended at a failure cannot show that its work went on after the loop, so the loop itself must tell. */
static bool was_setting_up(const struct pile_judge *judge, const struct rise *rise, double turns) {
    const struct subject *subject = judge->subject;
    const struct device *device = subject->device;
    if (!device->failures.count || vec_last(&device->failures)->time_ns < rise->last->time_ns)
        return false;
    bool failed_in_loop =
        (double)allocs_at(subject, subject_site(subject, vec_last(&device->failures)->stack)) >= turns / 2;
    if (!failed_in_loop)
        return turns < LEAST_TURNS_OF_MAIN_LOOP;
    return rise->last->frees == rise->first->frees &&
           launches_may_only_fill(subject->profile, subject_launches(judge->subject), rise->last->blocks);
}

bool pile_over_turns(const struct pile_judge *judge, struct climbs climbs, struct pile *pile) {
    struct rise rise;
    if (!rise_measure(climbs, (struct axis){0}, &rise) || !rise.is_steady)
        return false;
    *pile = judge_pile_of(judge, &rise);
    /* With no steps to go by, these may as well be the layers of one pass, or a model that is being built. */
    bool is_of_model = judge_is_in_pass(judge, &rise) || pile->is_of_parameters || pile->is_saved;
    bool is_sweep_of_sizes =
        pile->is_one_buffer && !recognize_concatenation(judge->subject->profile, rise.first->stack);
    double turns = (rise.last_place - rise.first_place) / rise.gap;
    double frees = (double)(rise.last->frees - rise.first->frees);
    /* A turn that frees something may keep several blocks. */
    if (frees >= LEAST_STEPS - 1)
        turns = LESSER(turns, frees);
    if (is_of_model || is_sweep_of_sizes || turns < LEAST_STEPS - 1 || !does_work(judge, &rise, turns) ||
        work_goes_on(judge, &rise, turns) || was_setting_up(judge, &rise, turns))
        return false;
    pile->steps = turns;
    pile->step_bytes = (double)(rise.last_bytes - LESSER(rise.first_bytes, rise.last_bytes)) / turns;
    return true;
}
