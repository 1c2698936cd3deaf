#include "analysis/fit/forecast.h"

#include <math.h>

#include "analysis/findings/findings.h"
#include "analysis/fit/prelude.h"

/* With less than this share of the bytes paired, the runs are hardly of one program. */
#define LEAST_PAIRED_SHARE 0.5
/* A pool that keeps more than this beside its blocks matters to what fits. */
#define MOST_UNMODELLED_RESERVE 1.05

struct forecast_point forecast_at(struct forecast *forecast, uint64_t value) {
    struct forecast_point point = {.value = value};
    struct replay replay = {0};
    if (forecast->room.capacity_bytes) {
        replay = fit_play_in(&forecast->model, &forecast->room, value);
        if (!replay.fits)
            point.fit = FIT_NO;
        else if (!forecast->is_lower_bound)
            point.fit = FIT_YES;
    }
    if (!replay.fits)
        replay = fit_model_play(&forecast->model, value, NULL, 0);
    point.is_known = replay.fits;
    point.peak_bytes = replay.peak_bytes;
    /* What the history lacks is at least as large as it was in a smaller run. */
    for (size_t i = 0; i < forecast->count; i++)
        if (forecast->runs[i].gap != GAP_NONE && forecast->runs[i].value <= value)
            point.peak_bytes = GREATER(point.peak_bytes, forecast->runs[i].peak_bytes);
    point.peak_reserved_bytes = GREATER(replay.peak_reserved_bytes, point.peak_bytes);
    return point;
}

/* The most that a run asks to hold at once. */
static double asked_peak(const struct fit_run *run) {
    double live_bytes = 0, peak_bytes = 0;
    vec_each (move, &run->moves) {
        double bytes = (double)run->requests.items[move->request].bytes;
        live_bytes += move->is_free ? -bytes : bytes;
        peak_bytes = fmax(peak_bytes, live_bytes);
    }
    return peak_bytes;
}

/* The laws must give back the runs that they came from. Sizes are compared as asked for, since in a small run the
 * allocator's rounding alone can be more than the tolerance. */
static void find_misfit(struct forecast *forecast) {
    struct fit_model *model = &forecast->model;
    const struct pairing *worst = model->pairings;
    double worst_miss = 0;
    for (const struct pairing *pairing = model->pairings; pairing < model->pairings + model->pairing_count; pairing++) {
        const struct fit_run *run = pairing->theirs;
        if (!fit_run_is_whole(run) || !fit_run_is_whole(model->run))
            continue;
        double ratio = fit_model_peak(model, run->value).bytes / fmax(asked_peak(run), 1);
        double miss = fabs(ratio - 1);
        if (miss <= worst_miss)
            continue;
        worst = pairing;
        worst_miss = miss;
        double predicted_bytes = fmin(ratio * (double)run->kept_peak_bytes, (double)LAW_MOST_BYTES);
        /* Where only rounded sizes are known, the laws leave that rounding out. */
        double tolerance = run->sizes_are_rounded ? 3 * FIT_TOLERANCE : FIT_TOLERANCE;
        forecast->misfit = (struct forecast_check){run, (uint64_t)predicted_bytes, miss <= tolerance};
    }
    forecast->parting = parting_of(model, worst);
}

static void check_with_third_run(struct forecast *forecast) {
    const struct fit_run *last = forecast->model.run;
    size_t others = (size_t)(last - forecast->runs), whole = 0;
    for (size_t i = 0; i < others; i++)
        if (fit_run_is_whole(&forecast->runs[i]))
            whole++;
    if (whole < 2)
        return;
    struct fit_model smaller;
    fit_model_init(&smaller, forecast->runs, others);
    uint64_t bytes = fit_model_play(&smaller, last->value, NULL, 0).peak_bytes;
    forecast->third_run = (struct forecast_check){last, bytes, forecast_is_near(bytes, last->kept_peak_bytes)};
    fit_model_free(&smaller);
}

static void answer(struct forecast *forecast, const struct forecast_question *question) {
    struct fit_model *model = &forecast->model;
    forecast->parts_value = model->run->value;
    if (forecast->room.capacity_bytes) {
        uint64_t largest = fit_largest(model, &forecast->room);
        forecast->none_fits = largest == 0;
        if (largest && largest < FIT_MOST_VALUE) {
            forecast->largest = forecast_at(forecast, largest);
            forecast->parts_value = largest;
        }
    }
    if (question->at)
        forecast->at = forecast_at(forecast, question->at);
    if (forecast->at.is_known)
        forecast->parts_value = question->at;
    forecast->parts = fit_parts_at(model, forecast->parts_value, question->wants_sites, &forecast->arena);
    forecast->recorded_phase = fit_parts_at(model, model->run->value, true, &forecast->arena).phase;
    for (size_t i = 0; i < model->run->requests.count; i++) {
        uint64_t bytes = law_bytes_at(&fit_model_growth(model, i)->law, forecast->parts_value);
        forecast->largest_block_bytes = GREATER(forecast->largest_block_bytes, bytes);
        forecast->has_workspaces |= model->run->requests.items[i].is_in_tuned_library;
    }
}

/* At whichever of the two answers each weighs more. With neither, at four times the largest run. */
static void weigh_doubts(struct forecast *forecast) {
    uint64_t values[] = {forecast->at.value, forecast->largest.value};
    if (!values[0] && !values[1])
        values[0] = 4 * forecast->model.run->value;
    for (enum doubt doubt = DOUBT_NONE + 1; doubt < DOUBTS; doubt++) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            struct weighed_doubt weighed = {0};
            if (values[i])
                weighed = doubt_weigh(&forecast->model, values[i], doubt);
            if (weighed.share > forecast->doubts[doubt].share)
                forecast->doubts[doubt] = weighed;
        }
    }
}

static void note_flaw(struct forecast *forecast, enum forecast_flaw flaw, const struct fit_run *run, bool is_so) {
    if (is_so)
        forecast->flawed_runs[flaw] = run;
}

static bool has_seen_training(const struct fit_run *run) {
    vec_each (phase, &run->subject->profile->phases)
        if (phase->phase == JOB_OPTIMIZER)
            return true;
    vec_each (step, &run->steps)
        if (step->kind == STEP_MARKED)
            return true;
    return !run->subject->profile->phases.count;
}

static bool anything_grows(const struct fit_model *model) {
    for (size_t i = 0; i < model->growths.count; i++)
        if (model->growths.items[i].doubt != DOUBT_NO_PARTNER && law_degree(&model->growths.items[i].law) > 0)
            return true;
    return false;
}

/* Another tool's file does not say that its ring has wrapped, but then it starts with what earlier steps made. A
 * history that was only started after the model was loaded has none of that. */
static bool starts_among_steps(const struct fit_model *model) {
    const struct fit_run *run = model->run;
    if (profile_is_recording(run->subject->profile))
        return false;
    for (size_t i = 0; i < run->older_count; i++) {
        const struct block *block = fit_run_block(run, &run->requests.items[i]);
        const struct growth *growth = fit_model_growth(model, i);
        bool is_of_a_batch = growth->doubt != DOUBT_NO_PARTNER && law_degree(&growth->law) > 0;
        if (prelude_is_optimizer_state(run, block) || (is_of_a_batch && block->free_event != NO_EVENT))
            return true;
    }
    return false;
}

static void find_flaws_of_runs(struct forecast *forecast) {
    const struct fit_run *played = forecast->model.run;
    const struct survey *survey = &played->original.baseline.survey;
    /* A run that was cut short beside two whole ones only adds to what is known. */
    note_flaw(forecast, FLAW_GAP, forecast->model.pairings[0].theirs,
              forecast->model.pairings[0].theirs->gap != GAP_NONE);
    note_flaw(forecast, FLAW_GAP, played, played->gap != GAP_NONE);
    note_flaw(forecast, FLAW_UNKNOWN_HOLES, played,
              forecast->has_answer && survey->modelled && starts_among_steps(&forecast->model));
    note_flaw(forecast, FLAW_SURVIVED_FAILURE, played,
              played->subject->device->failures.count && played->shortfall != SHORTFALL_OUT_OF_MEMORY);
    note_flaw(forecast, FLAW_STOPPED_BEFORE_TRAINING, played, played->was_stopped && !has_seen_training(played));
    note_flaw(forecast, FLAW_STOPPED_AMONG_UNLIKE_STEPS, played, played->was_stopped && played->steps_differ);
    note_flaw(forecast, FLAW_UNKNOWN_SETTINGS, played, !survey->knows_settings);
    note_flaw(forecast, FLAW_UNMODELLED_POOL, played,
              !survey->modelled &&
                  (double)played->peak_reserved_bytes > MOST_UNMODELLED_RESERVE * (double)played->peak_bytes);
    struct findings leaks = {0};
    findings_of_kind(played->subject, FINDING_LEAK, &leaks);
    note_flaw(forecast, FLAW_LEAK, played, leaks.count);
    if (leaks.count && leaks.items[0].site != NO_SITE)
        forecast->leak_site = sites_label(played->subject->sites, leaks.items[0].site);
}

static void find_flaws_of_laws(struct forecast *forecast) {
    const struct fit_run *played = forecast->model.run, *next = forecast->model.pairings[0].theirs;
    const struct weighed_doubt *doubts = forecast->doubts;
    bool misses_a_run = forecast->misfit.run && !forecast->misfit.has_passed;
    note_flaw(forecast, FLAW_RUNS_PART, played, misses_a_run || (!forecast->has_answer && fit_run_is_whole(next)));
    if (!forecast->has_answer)
        return;
    note_flaw(forecast, FLAW_NOTHING_GROWS, played, !anything_grows(&forecast->model));
    note_flaw(forecast, FLAW_NO_PARTNER, played, doubts[DOUBT_NO_PARTNER].share > FIT_TOLERANCE);
    /* A third run shows whether the number of blocks follows its law too. */
    note_flaw(forecast, FLAW_CROWD, played,
              doubts[DOUBT_CROWD].share > FIT_TOLERANCE && !forecast->third_run.has_passed);
    note_flaw(forecast, FLAW_SIZES, played, doubts[DOUBT_SIZES].share > FIT_TOLERANCE);
    note_flaw(forecast, FLAW_FAILED_CHECK, played, forecast->third_run.run && !forecast->third_run.has_passed);
}

void forecast_init(struct forecast *forecast, const struct forecast_question *question) {
    *forecast = (struct forecast){.count = question->count};
    const struct stack_key *keys[FIT_MOST_RUNS];
    keys_find(question->subjects, question->count, keys, &forecast->arena);
    for (size_t i = 0; i < question->count; i++)
        fit_run_init(&forecast->runs[i], question->values[i], question->subjects[i], keys[i]);
    fit_model_init(&forecast->model, forecast->runs, forecast->count);
    forecast->room = fit_room_of(&forecast->model, forecast->runs, forecast->count, question->capacity_bytes);
    forecast->is_lower_bound = forecast->model.run->gap != GAP_NONE;
    forecast->has_answer = doubt_paired_share(&forecast->model) >= LEAST_PAIRED_SHARE;
    find_misfit(forecast);
    if (forecast->has_answer) {
        answer(forecast, question);
        check_with_third_run(forecast);
        weigh_doubts(forecast);
    } else {
        forecast->at.value = question->at;
    }
    find_flaws_of_runs(forecast);
    find_flaws_of_laws(forecast);
}

void forecast_free(struct forecast *forecast) {
    fit_model_free(&forecast->model);
    for (size_t i = 0; i < forecast->count; i++)
        fit_run_free(&forecast->runs[i]);
    arena_free(&forecast->arena);
}

bool forecast_is_reliable(const struct forecast *forecast) {
    for (enum forecast_flaw flaw = 0; flaw < FORECAST_FLAWS; flaw++)
        if (forecast->flawed_runs[flaw])
            return false;
    return true;
}

static uint64_t limit_of(const struct forecast *forecast) {
    return forecast->largest.value || forecast->none_fits ? forecast->largest.value : FIT_MOST_VALUE;
}

bool forecast_is_tighter(const struct forecast *one, const struct forecast *other) {
    if (limit_of(one) != limit_of(other))
        return limit_of(one) < limit_of(other);
    return one->parts.total.bytes > other->parts.total.bytes;
}
