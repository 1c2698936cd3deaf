#include "analysis/findings/piles.h"

#include "analysis/findings/rise.h"
#include "base/numbers.h"
#include "base/text.h"
#include "frameworks/recognize.h"
#include "profile/links.h"

/* Sizes that vary set a few records by chance, so growth in size alone needs more of them. */
enum { LEAST_PLACES_OF_BUFFER = 5 };
/* Growth has stopped once it has missed this many of its turns, and this part of the time that it lasted. */
enum { MISSED_TURNS = 2, IDLE_PARTS = 8 };

/* The bytes of a site's known blocks, by what they were for. */
struct uses {
    uint64_t all_bytes, by_use[TENSOR_USES];
};

struct judge {
    const struct subject *subject;
    const struct loop_steps *steps;
    struct climbs climbs;
    struct uses *uses; /* for each site */
    /* For each kind, and each number of steps begun: how many of those were of the kind. */
    size_t *steps_of_kind[STEP_KINDS];
    size_t *generating_steps;
    VEC(struct launch { int64_t time_ns; }) launches; /* of kernels */
    /* The latest record that each of two sites set by working on larger and larger things. */
    struct larger_work {
        site_id site;
        int64_t time_ns;
    } larger_work[2];
};

/* ---- What is gathered once ---- */

static unsigned traits_of(const struct judge *judge, stack_id stack) {
    return subject_has_training_frames(judge->subject) ? judge->subject->phases.traits[stack] : 0;
}

static void add_uses(struct judge *judge, const struct block *blocks, size_t count) {
    for (const struct block *block = blocks; count && block < blocks + count; block++) {
        struct uses *uses = &judge->uses[subject_site(judge->subject, block->stack)];
        uses->all_bytes += block->size_bytes;
        if (block->use < TENSOR_USES)
            uses->by_use[block->use] += block->size_bytes;
    }
}

static bool is_mostly(const struct judge *judge, site_id site, enum tensor_use use) {
    return judge->uses[site].by_use[use] > judge->uses[site].all_bytes / 2;
}

static void count_steps(struct judge *judge) {
    const struct loop_steps *steps = judge->steps;
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
        size_t *counts = arena_array(judge->subject->arena, size_t, steps->count + 1);
        for (size_t i = 0; i < steps->count; i++)
            counts[i + 1] = counts[i] + (steps->items[i].kind == kind ? 1 : 0);
        judge->steps_of_kind[kind] = counts;
    }
    judge->generating_steps = arena_array(judge->subject->arena, size_t, steps->count + 1);
    for (size_t i = 0; i < steps->count; i++)
        judge->generating_steps[i + 1] = judge->generating_steps[i] + (steps->items[i].generates ? 1 : 0);
}

static int by_time(const void *left, const void *right) {
    return ORDER(((const struct launch *)left)->time_ns, ((const struct launch *)right)->time_ns);
}

/* A kernel may run long after the loop that launched it. */
static void gather_launches(struct judge *judge) {
    const struct profile *profile = judge->subject->profile;
    if (!profile->activity.kernels || profile->dropped_spans)
        return;
    uint32_t *parents = links_parents(profile);
    for (size_t i = 0; i < profile->spans.count; i++)
        if (profile->spans.items[i].kind == SPAN_KERNEL)
            vec_push(&judge->launches,
                     (struct launch){profile->spans.items[parents[i] == NO_SPAN ? i : parents[i]].start_ns});
    vec_sort(&judge->launches, by_time);
    free(parents);
}

static size_t launches_by(const struct judge *judge, int64_t time_ns) {
    return vec_count_up_to(&judge->launches, time_ns, time_ns);
}

static void note_larger_work(struct judge *judge, stack_id stack, int64_t time_ns) {
    struct larger_work *latest = judge->larger_work;
    site_id site = subject_site(judge->subject, stack);
    bool is_work = (traits_of(judge, stack) & IN_MODULE_CALL) || is_mostly(judge, site, USE_INPUT);
    if (!is_work || time_ns <= latest[1].time_ns)
        return;
    if (site == latest[0].site) {
        latest[0].time_ns = GREATER(latest[0].time_ns, time_ns);
    } else if (time_ns > latest[0].time_ns) {
        latest[1] = latest[0];
        latest[0] = (struct larger_work){site, time_ns};
    } else {
        latest[1] = (struct larger_work){site, time_ns};
    }
}

static void gather_larger_work(struct judge *judge) {
    judge->larger_work[0] = judge->larger_work[1] = (struct larger_work){NO_SITE, -1};
    vec_each (holder, &judge->subject->device->holders)
        if (holder->earlier_largest_bytes)
            note_larger_work(judge, holder->stack, holder->largest_ns);
    vec_each (climb, &judge->climbs) {
        const struct stack_record *last = vec_last(climb);
        if (climb->count > 1 && last->blocks <= last[-1].blocks)
            note_larger_work(judge, last->stack, last->time_ns);
    }
}

/* ---- What both kinds of loop ask ---- */

static bool is_in_pass(const struct judge *judge, const struct rise *rise) {
    return traits_of(judge, rise->first->stack) & (IN_MODULE_CALL | IN_BACKWARD | IN_OPTIMIZER);
}

static bool grows_in_blocks(const struct rise *rise) {
    return rise->gained_blocks >= 2 && rise->gained_blocks >= rise->length / rise->gap / 2;
}

static bool has_stopped(double idle, double gap, double length) {
    return idle > MISSED_TURNS * gap && idle > length / IDLE_PARTS;
}

static struct pile pile_of(const struct judge *judge, const struct rise *rise) {
    return (struct pile){.site = rise->leader->site,
                         .stack = rise->first->stack,
                         .step_kind = STEP_MARKED,
                         .is_kv_cache = is_mostly(judge, rise->leader->site, USE_KV_CACHE),
                         .is_one_buffer = !grows_in_blocks(rise),
                         .is_saved = is_mostly(judge, rise->leader->site, USE_SAVED),
                         .first_ns = rise->first->time_ns,
                         .last_ns = rise->last->time_ns,
                         .last_bytes = rise->last_bytes};
}

/* ---- Loops whose steps are known ---- */

/* A buffer also grows from step to step if the batches do, or the sequence that is being generated. */
static bool buffer_is_hoarded(const struct judge *judge, const struct rise *rise, const struct pile *pile) {
    if (rise->places < LEAST_PLACES_OF_BUFFER || is_mostly(judge, pile->site, USE_INPUT))
        return false;
    /* A cache that grows from one request to the next was handed on, and never cut. */
    if (pile->is_of_requests && pile->is_kv_cache)
        return true;
    if (pile->step_kind == STEP_INFERENCE && !pile->is_of_requests && is_in_pass(judge, rise))
        return false;
    size_t last_step = steps_begun_by(judge->steps, pile->last_ns);
    int64_t lately_ns = last_step > 1 ? judge->steps->items[last_step - 2].time_ns : pile->last_ns;
    const struct larger_work *other = &judge->larger_work[judge->larger_work[0].site == pile->site ? 1 : 0];
    return other->time_ns < lately_ns;
}

/* Where each token passes for a step, what grows with nearly every one is a part of a single call's result. */
static bool grows_with_tokens(const struct judge *judge, const struct rise *rise, const struct pile *pile) {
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
static bool judge_end(const struct judge *judge, const struct rise *rise, struct pile *pile) {
    const struct loop_steps *steps = judge->steps;
    size_t first = GREATER((size_t)rise->first_place, 1), last = (size_t)rise->last_place;
    const size_t *of_kind = judge->steps_of_kind[pile->step_kind];
    double own_steps = (double)(of_kind[last] - of_kind[first]);
    double own_gap = GREATER(rise->gap * own_steps / (double)(last - first), 1);
    bool lasts = !has_stopped((double)(of_kind[steps->count] - of_kind[last]), own_gap, own_steps);
    size_t next_run = end_of_run(steps, of_kind, last);
    bool is_in_one_run = of_kind[last] - of_kind[first] == last - first;
    if (pile->step_kind != STEP_INFERENCE || next_run > steps->count || !is_in_one_run)
        return lasts;
    if (has_stopped((double)(next_run - 1 - last), own_gap, own_steps))
        return false;
    bool is_given_back = rise->fell_ns <= steps->items[next_run - 1].time_ns;
    pile->end = is_given_back ? PILE_WAS_GIVEN_BACK : PILE_WAS_KEPT_FOR_LATER;
    return true;
}

/* That in which most of the leader's records were set. */
static enum step_kind kind_of_loop(const struct judge *judge, const struct rise *rise) {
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
    return most;
}

static bool find_over_steps(const struct judge *judge, struct climbs climbs, struct pile *pile) {
    const struct loop_steps *steps = judge->steps;
    bool starts_before_steps = steps->dropped && climbs.items->items->time_ns < steps->items[0].time_ns &&
                               judge->subject->device->records.count;
    struct axis axis = {steps, .all_allocs = starts_before_steps ? judge->subject->device->figures.allocs : 0};
    struct rise rise;
    if (!rise_measure(climbs, axis, &rise) || !rise.is_steady)
        return false;
    *pile = pile_of(judge, &rise);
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
        return !has_stopped(all_steps - rise.last_place, rise.gap, pile->steps);
    }
    /* Steps of another kind in between, such as those of evaluation, add nothing, and do not count. */
    const size_t *of_kind = judge->steps_of_kind[pile->step_kind];
    size_t from = (size_t)rise.from_place, to = (size_t)(rise.from_place + rise.length);
    if (of_kind[to] > of_kind[from]) {
        pile->step_bytes = rise.gained_bytes / (double)(of_kind[to] - of_kind[from]);
        pile->steps = (double)(of_kind[last] - of_kind[first]);
    }
    return judge_end(judge, &rise, pile);
}

/* ---- Loops that are known only by what recurs in them ---- */

/* Loading a model also allocates in a loop. But it runs no kernel, where the program does, and seldom frees. */
static bool does_work(const struct judge *judge, const struct rise *rise, double turns) {
    bool frees = (double)(rise->last->frees - rise->first->frees) >= turns / 2;
    size_t launches = launches_by(judge, rise->last->time_ns) - launches_by(judge, rise->first->time_ns);
    if (judge->subject->steps.count) {
        /* A job with known steps has many short loops over its parameters. Those differ in size. */
        const struct stack_record *top = vec_last(rise->leader);
        return frees && top->bytes / GREATER(top->blocks, 1) == rise->first->bytes / GREATER(rise->first->blocks, 1);
    }
    if (launches_by(judge, INT64_MAX) > launches_by(judge, rise->last->time_ns) + LEAST_STEPS && !launches)
        return false;
    return frees || (double)launches >= turns / 2;
}

static bool work_goes_on(const struct judge *judge, const struct rise *rise, double turns) {
    const struct device *device = judge->subject->device;
    double launches = (double)launches_by(judge, rise->last->time_ns);
    double work = rise->last_place - rise->first_place + launches - (double)launches_by(judge, rise->first->time_ns);
    double later = (double)device->figures.allocs - rise->last_place + (double)judge->launches.count - launches;
    return has_stopped(later - work / turns, work / turns, work);
}

static bool find_over_turns(const struct judge *judge, struct climbs climbs, struct pile *pile) {
    struct rise rise;
    if (!rise_measure(climbs, (struct axis){0}, &rise) || !rise.is_steady)
        return false;
    *pile = pile_of(judge, &rise);
    /* With no steps to go by, these may as well be the layers of one pass, or a model that is being built. */
    bool is_of_model = is_in_pass(judge, &rise) || (traits_of(judge, rise.first->stack) & IN_MODULE_SETUP) ||
                       pile->is_saved || is_mostly(judge, pile->site, USE_PARAMETER);
    bool is_sweep_of_sizes =
        pile->is_one_buffer && !recognize_concatenation(judge->subject->profile, rise.first->stack);
    double turns = (rise.last_place - rise.first_place) / rise.gap;
    double frees = (double)(rise.last->frees - rise.first->frees);
    /* A turn that frees something may keep several blocks. */
    if (frees >= LEAST_STEPS - 1)
        turns = LESSER(turns, frees);
    if (is_of_model || is_sweep_of_sizes || turns < LEAST_STEPS - 1 || !does_work(judge, &rise, turns) ||
        work_goes_on(judge, &rise, turns))
        return false;
    pile->steps = turns;
    pile->step_bytes = rise.gained_bytes / rise.length * (rise.last_place - rise.first_place) / turns;
    return true;
}

static bool is_within_one_step(const struct judge *judge, struct climbs climbs) {
    size_t first = SIZE_MAX, last = 0;
    vec_each (climb, &climbs) {
        if (climb->count > 2) {
            first = LESSER(first, steps_begun_by(judge->steps, climb->items->time_ns));
            last = GREATER(last, steps_begun_by(judge->steps, vec_last(climb)->time_ns));
        }
    }
    return last <= first || judge->steps->count < LEAST_STEPS;
}

static bool find_at_site(const struct judge *judge, struct climbs climbs, struct pile *pile) {
    if (judge->steps->count >= LEAST_STEPS && find_over_steps(judge, climbs, pile))
        return true;
    return piles_need_no_steps(judge->subject) && is_within_one_step(judge, climbs) &&
           find_over_turns(judge, climbs, pile);
}

bool piles_need_no_steps(const struct subject *subject) {
    return text_is(profile_text(subject->profile, subject->profile->source), PROFILE_FROM_MEMPROF);
}

struct piles piles_find(const struct subject *subject, const struct loop_steps *steps) {
    const struct device *device = subject->device;
    struct judge judge = {.subject = subject, .steps = steps, .climbs = climbs_of(subject)};
    judge.uses = xcalloc(sites_count(subject->sites), sizeof *judge.uses);
    add_uses(&judge, device->blocks.items, device->blocks.count);
    add_uses(&judge, device->peak_blocks.items, device->peak_blocks.count);
    add_uses(&judge, device->failure_blocks.items, device->failure_blocks.count);
    count_steps(&judge);
    gather_launches(&judge);
    gather_larger_work(&judge);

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
    vec_free(&judge.launches);
    free(judge.uses);
    return piles;
}
