#include "advice/advice.h"

#include <string.h>

#include "advice/plan.h"
#include "advice/teachers.h"
#include "profile/coverage.h"
#include "profile/history.h"

enum { LEAST_SAVING_PERCENT = 2, CURVE_POINTS = 1000 };
/* A figure is given as it is if it lies this close to both outlooks. The rest of the promised 5% is for rounding. */
#define CLOSE_RATIO 1.04

/* The names are those of JSON's `kind`. Each row rewrites what those above have left, so checkpointing, which copies
 * blocks, comes after all that change their sizes. */
static const struct {
    const char *name;
    proposer *propose;
    bool needs_pytorch;
} kinds[] = {
    {"no_grad", propose_no_grad, true},
    {"release", propose_release, false},
    {"set_to_none", propose_set_to_none, true},
    {"attention", propose_attention, true},
    {"chunked_loss", propose_chunked_loss, true},
    {"half_precision", propose_half_precision, true},
    {"micro_batch", propose_micro_batch, true},
    {"checkpointing", propose_checkpointing, true},
    {"fused_optimizer", propose_fused_optimizer, true},
    {"smaller_optimizer", propose_smaller_optimizer, true},
    {"sharding", propose_sharding, true},
    {"allocator", propose_allocator, true},
};

static struct remedies propose_all(const struct run *run) {
    struct remedies remedies = {0};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        size_t first = remedies.count;
        if (!kinds[kind].needs_pytorch || subject_has_training_frames(run->subject))
            kinds[kind].propose(run, &remedies);
        for (size_t i = first; i < remedies.count; i++)
            remedies.items[i].kind = kinds[kind].name;
    }
    return remedies;
}

/* ---- One set ---- */

static bool is_worth_saving(uint64_t before_bytes, uint64_t after_bytes) {
    return after_bytes < before_bytes && before_bytes - after_bytes >= before_bytes / 100 * LEAST_SAVING_PERCENT;
}

static struct outcome outcome_between(const struct advice *advice, const struct trial *trial, const bool *chosen,
                                      struct draft_peak least) {
    bool is_open = advice->is_partial || advice->lacks_peak;
    vec_each (remedy, &trial->remedies)
        is_open |= chosen[remedy - trial->remedies.items] && remedy->is_rough;
    if (is_open)
        return (struct outcome){least.asked_bytes, true};
    uint64_t most_bytes = trial_peak(trial, chosen, OUTLOOK_WARY).bytes;
    uint64_t close_bytes = (uint64_t)((double)most_bytes / CLOSE_RATIO);
    if ((double)close_bytes > (double)least.bytes * CLOSE_RATIO)
        return (struct outcome){least.asked_bytes, true, most_bytes};
    return (struct outcome){GREATER(least.bytes, close_bytes)};
}

/* ---- Each remedy alone ---- */

static bool weigh_reserved(const struct advice *advice, struct trial *trial, struct advised *advised) {
    uint64_t before_bytes = advice->subject->device->figures.peak_reserved_bytes;
    advised->after = (struct outcome){advice->peak_bytes, advice->is_partial};
    if (advice->failure) {
        advised->saved_bytes = advice->failure->evidence.space.idle_bytes;
        advised->reserved_bytes = advice->peak_bytes;
        return true;
    }
    advised->reserved_bytes = GREATER(trial_reserved_if_expandable(trial), advice->peak_bytes);
    advised->after.is_lower_bound |= coverage_lacks_history(advice->subject->profile);
    advised->saved_bytes = before_bytes - LESSER(advised->reserved_bytes, before_bytes);
    return is_worth_saving(before_bytes, advised->reserved_bytes);
}

/* A finding knows the peak even where the history does not, and one cause must not get two figures. */
static void agree_with_finding(const struct advice *advice, const struct finding *finding, struct outcome *after) {
    if (!finding || finding->waiting.is_at_failure || advice->failure)
        return;
    uint64_t found_bytes = advice->peak_bytes - LESSER(finding->bytes, advice->peak_bytes);
    bool is_close = (double)found_bytes <= (double)after->peak_bytes * CLOSE_RATIO &&
                    (double)after->peak_bytes <= (double)found_bytes * CLOSE_RATIO;
    if (advice->lacks_peak || (is_close && !after->is_lower_bound))
        after->peak_bytes = found_bytes;
    after->is_lower_bound |= finding->waiting.is_upper_bound;
}

/* Chooses the mildest degree, or if there is something to fit in, the mildest that does. Gives whether that is enough.
 */
static bool choose_alone(struct trial *trial, size_t first, bool *chosen) {
    size_t degrees = plan_count_degrees(&trial->remedies, first);
    uint64_t peak_bytes;
    if (trial->room_bytes && run_is_open_ended(trial->run)) {
        plan_choose_degree(trial, STANDARD_POSSIBLE, first, chosen, &peak_bytes);
        return false;
    }
    if (trial->room_bytes && (degrees > 1 || trial->run->failure) && !trial->remedies.items[first].is_rough) {
        if (plan_choose_degree(trial, STANDARD_SAFE, first, chosen, &peak_bytes))
            return true;
        if (trial->run->failure && trial->run->failure->cause != CAUSE_GROWTH)
            return plan_choose_degree(trial, STANDARD_LIKELY, first, chosen, &peak_bytes);
        chosen[first + degrees - 1] = false;
    }
    chosen[first] = true;
    return false;
}

static bool weigh(const struct advice *advice, struct trial *trial, size_t first, bool *chosen,
                  struct advised *advised) {
    advised->is_enough = choose_alone(trial, first, chosen) && advice->failure;
    while (!chosen[first])
        first++;
    advised->remedy = trial->remedies.items[first];
    advised->place = first;
    if (advised->remedy.lowers_only_reserved)
        return weigh_reserved(advice, trial, advised);
    advised->curve = draft_curve_for(trial->run, CURVE_POINTS);
    struct draft_peak least = trial_curve(trial, chosen, &advised->curve);
    bool is_found = advice->lacks_peak && advised->remedy.finding;
    if (!is_found && !is_worth_saving(trial->kept_peak_bytes, least.bytes))
        return false;
    advised->after = outcome_between(advice, trial, chosen, least);
    agree_with_finding(advice, advised->remedy.finding, &advised->after);
    advised->saved_bytes = advice->peak_bytes - LESSER(advised->after.peak_bytes, advice->peak_bytes);
    return is_worth_saving(advice->peak_bytes, advised->after.peak_bytes);
}

static int by_saving(const void *left, const void *right) {
    const struct advised *a = left, *b = right;
    if (a->saved_bytes != b->saved_bytes)
        return ORDER(b->saved_bytes, a->saved_bytes);
    return a->remedy.price != b->remedy.price ? ORDER(a->remedy.price, b->remedy.price)
                                              : strcmp(a->remedy.title, b->remedy.title);
}

static void weigh_each(struct advice *advice, struct trial *trial, bool *chosen) {
    const struct remedies *remedies = &trial->remedies;
    advice->remedies.items = arena_array(advice->subject->arena, struct advised, remedies->count + 1);
    for (size_t i = 0; i < remedies->count; i += plan_count_degrees(remedies, i)) {
        struct advised advised = {0};
        memset(chosen, 0, remedies->count * sizeof *chosen);
        if (!weigh(advice, trial, i, chosen, &advised))
            continue;
        advice->remedies.items[advice->remedies.count++] = advised;
        advice->batch_size = GREATER(advice->batch_size, advised.remedy.batch_size);
    }
    vec_sort(&advice->remedies, by_saving);
}

/* ---- The plan ---- */

static struct plan find_plan(const struct advice *advice, struct trial *trial, bool *chosen) {
    enum standard standard = STANDARD_SAFE;
    while (standard < STANDARDS && !plan_find(trial, standard, chosen))
        standard = standard == STANDARD_SAFE && !advice->failure ? STANDARD_POSSIBLE : standard + 1;
    struct plan plan = {.is_likely = standard < STANDARD_POSSIBLE, .chosen = chosen};
    plan.after = outcome_between(advice, trial, chosen, trial_peak(trial, chosen, OUTLOOK_HOPEFUL));
    if (standard == STANDARDS) {
        plan.fit = FIT_NO;
        if (!trial->remedies.count)
            plan.after = (struct outcome){advice->peak_bytes, advice->is_partial};
        return plan;
    }
    plan.remedies.items = arena_array(advice->subject->arena, struct remedy, trial->remedies.count + 1);
    for (enum price price = 0; price < PRICES; price++)
        vec_each (remedy, &trial->remedies)
            if (remedy->price == price && chosen[remedy - trial->remedies.items])
                plan.remedies.items[plan.remedies.count++] = *remedy;
    if (!plan.remedies.count)
        plan.after = (struct outcome){advice->peak_bytes, advice->is_partial};
    plan.fit = plan.is_likely && !advice->is_partial && !advice->lacks_peak ? FIT_YES : FIT_UNKNOWN;
    return plan;
}

/* ---- The whole ---- */

static bool is_clearly_below(uint64_t bytes, uint64_t other_bytes) {
    return bytes < other_bytes - other_bytes / 100;
}

/* The peaks of the phases outlast the ring, and show a dropped stretch that a remedy could lay bare. */
static bool lacks_peak_of_a_phase(const struct run *run) {
    const struct device *device = run->subject->device;
    uint64_t kept_bytes[JOB_PHASES] = {0};
    struct level level = level_at_start(device);
    for (size_t i = 0; i < device->events.count; i++) {
        level_apply(&level, device, &device->events.items[i]);
        enum job_phase phase = run_pass_at(run, tick_of_event(i))->phase;
        kept_bytes[phase] = GREATER(kept_bytes[phase], level.live_bytes);
    }
    for (enum job_phase phase = JOB_FORWARD; phase < JOB_PHASES; phase++)
        if (is_clearly_below(kept_bytes[phase], device->figures.phase_peak_bytes[phase]))
            return true;
    return false;
}

static void find_peaks(struct advice *advice, struct trial *trial, const bool *none) {
    const struct run *run = trial->run;
    const struct profile *profile = run->subject->profile;
    trial->kept_peak_bytes = trial_peak(trial, none, OUTLOOK_HOPEFUL).bytes;
    advice->peak_bytes = run->subject->device->figures.peak_bytes;
    if (run->failure)
        advice->peak_bytes = run->failure->evidence.need.bytes;
    else
        advice->lacks_peak = is_clearly_below(trial->kept_peak_bytes, advice->peak_bytes) ||
                             (coverage_lacks_history(profile) && lacks_peak_of_a_phase(run));
    trial->peak_bytes = advice->peak_bytes;
}

static void find_room(struct advice *advice, struct trial *trial, uint64_t capacity_bytes) {
    advice->capacity_bytes = capacity_bytes;
    advice->other_bytes = figures_other_bytes(&advice->subject->device->figures);
    if (advice->failure && !capacity_bytes && trial->remedies.count) {
        advice->capacity_bytes = advice->failure->evidence.space.usable_bytes;
        advice->other_bytes = 0;
    }
    if (advice->capacity_bytes)
        trial->room_bytes = advice->capacity_bytes - LESSER(advice->other_bytes, advice->capacity_bytes - 1);
}

void advisor_init(struct advisor *advisor, const struct subject *subject, const struct findings *findings,
                  uint64_t capacity_bytes) {
    struct run *run = &advisor->run;
    struct trial *trial = &advisor->trial;
    struct advice *advice = &advisor->advice;
    run_init(run, subject, findings);
    run->failed_beside_teacher = teachers_leave_need_unknown(run);
    *trial = (struct trial){.run = run, .remedies = propose_all(run)};
    bool *chosen = arena_array(subject->arena, bool, trial->remedies.count + 1);
    *advice = (struct advice){
        .subject = subject,
        .findings = findings,
        .failure = run->failure,
        .is_partial = run->failure || coverage_shortfall(subject->profile) != SHORTFALL_NONE,
        .has_facts = run->has_facts,
        .has_passes = run->passes.count > 1,
        .lacks_rank_count = run->code.has_replicas && !run->code.has_sharding && !pytorch_rank_count(subject->profile),
    };
    find_peaks(advice, trial, chosen);
    find_room(advice, trial, capacity_bytes);
    weigh_each(advice, trial, chosen);
    if (advice->capacity_bytes)
        advice->plan = find_plan(advice, trial, chosen);
}

void advisor_free(struct advisor *advisor) {
    trial_free(&advisor->trial);
    run_free(&advisor->run);
}

struct advice advice_of(const struct subject *subject, const struct findings *findings, uint64_t capacity_bytes) {
    struct advisor advisor;
    advisor_init(&advisor, subject, findings, capacity_bytes);
    advisor_free(&advisor);
    return advisor.advice;
}

/* ---- Any set ---- */

/* By the standards that a remedy alone is held to. */
static bool should_fit(struct trial *trial, const bool *chosen) {
    const struct out_of_memory_facts *failure = trial->run->failure;
    uint64_t peak_bytes;
    if (trial_fits(trial, chosen, STANDARD_SAFE, &peak_bytes))
        return true;
    return failure && failure->cause != CAUSE_GROWTH && trial_fits(trial, chosen, STANDARD_LIKELY, &peak_bytes);
}

static void judge_fit(struct advisor *advisor, const bool *chosen, struct tried_set *tried) {
    const struct advice *advice = &advisor->advice;
    uint64_t room_bytes = advisor->trial.room_bytes;
    if (!room_bytes)
        return;
    if (tried->after.peak_bytes > room_bytes) {
        tried->fit = FIT_NO;
        return;
    }
    tried->is_likely = should_fit(&advisor->trial, chosen);
    if (tried->is_likely && !advice->is_partial && !advice->lacks_peak)
        tried->fit = FIT_YES;
}

struct tried_set advisor_try(struct advisor *advisor, const bool *chosen) {
    struct tried_set tried = {.curve = draft_curve_for(&advisor->run, CURVE_POINTS)};
    struct draft_peak least = trial_curve(&advisor->trial, chosen, &tried.curve);
    tried.after = outcome_between(&advisor->advice, &advisor->trial, chosen, least);
    judge_fit(advisor, chosen, &tried);
    return tried;
}

struct tried_set advisor_try_alone(struct advisor *advisor, const struct advised *advised) {
    bool *chosen = arena_array(advisor->advice.subject->arena, bool, advisor->trial.remedies.count + 1);
    chosen[advised->place] = true;
    struct tried_set tried = {.after = advised->after, .curve = advised->curve};
    /* A remedy that lowers only what is reserved was weighed without a draft. */
    if (!tried.curve.count) {
        tried.curve = draft_curve_for(&advisor->run, CURVE_POINTS);
        trial_curve(&advisor->trial, chosen, &tried.curve);
    }
    judge_fit(advisor, chosen, &tried);
    return tried;
}
