#include "cli/fit_runs.h"

#include "base/units.h"
#include "cli/choice.h"
#include "cli/series.h"
#include "report/gaps.h"

/* Takes the run that has just been put in the next place. */
static bool accept_run(struct fit_runs *runs, uint64_t value, struct error *error) {
    struct loaded *loaded = &runs->items[runs->count];
    runs->count++;
    profile_say_warnings(&loaded->profile);
    const struct device *device;
    if (!choice_device(&loaded->profile, runs->request->typed.device, &device, &loaded->arena, error))
        return fail(error, "the run at %s: %s", units_count(value).text, error->text);
    if (device && (device->unknown & UNKNOWN_HISTORY))
        return fail(error, "the run at %s has no history, so its peak is unknown; record it with `memprof record`",
                    units_count(value).text);
    return device || fail(error, "the run at %s has no memory data", units_count(value).text);
}

static bool take_run(struct fit_runs *runs, struct fit_source source, struct loaded **taken, struct error *error) {
    struct loaded *loaded = &runs->items[runs->count];
    *loaded = runs->request->rules;
    *taken = loaded;
    bool is_loaded = source.path ? load_path(loaded, source.path, error)
                                 : tryouts_run(&runs->request->tryouts, source.value, loaded, error);
    return is_loaded && accept_run(runs, source.value, error);
}

static bool load_source(void *context, size_t index, void *result, struct error *error) {
    (void)result;
    struct fit_runs *runs = context;
    runs->items[index] = runs->request->rules;
    return load_path(&runs->items[index], runs->request->sources.items[index].path, error);
}

static bool accept_source(void *context, size_t index, void *result, struct error *error) {
    (void)result;
    struct fit_runs *runs = context;
    uint64_t value = runs->request->sources.items[index].value;
    runs->request->question.values[runs->request->question.count++] = value;
    return accept_run(runs, value, error);
}

static bool read_runs(struct fit_runs *runs, struct error *error) {
    struct input_file files[FIT_MOST_RUNS];
    for (size_t i = 0; i < runs->request->sources.count; i++)
        files[i] = (struct input_file){.path = runs->request->sources.items[i].path};
    struct parallel_job job = {.result_is_large = true, .context = runs, .work = load_source, .take = accept_source};
    return inputs_work_on(files, runs->request->sources.count, job, error);
}

bool fit_runs_take(struct fit_runs *runs, struct error *error) {
    if (!runs->request->typed.tried)
        return read_runs(runs, error);
    struct forecast_question *question = &runs->request->question;
    bool has_run_out = false;
    vec_each (source, &runs->request->sources) {
        struct loaded *loaded;
        if (!source->path && has_run_out)
            continue;
        if (!take_run(runs, *source, &loaded, error))
            return false;
        enum shortfall shortfall = source->path ? SHORTFALL_NONE : coverage_shortfall(&loaded->profile);
        has_run_out |= shortfall == SHORTFALL_OUT_OF_MEMORY;
        if (shortfall == SHORTFALL_ENDING || (shortfall == SHORTFALL_OUT_OF_MEMORY && question->count < 2))
            return fail(error, "at %s, %s; %s", units_count(source->value).text,
                        shortfall_text(&loaded->profile, shortfall, &loaded->arena),
                        has_run_out ? "two runs must fit, so try smaller values, or see `memprof advise`"
                                    : "it must work before it can be fitted");
        question->values[question->count++] = source->value;
    }
    return true;
}

bool fit_runs_verify(struct fit_runs *runs, const struct forecast *forecast, struct proof *proof, struct error *error) {
    bool wants_largest = runs->request->typed.capacity || !runs->request->typed.at;
    struct forecast_point point = wants_largest ? forecast->largest : forecast->at;
    if (!point.is_known)
        return fail(error, "there is no answer to verify");
    struct loaded *loaded;
    if (!take_run(runs, (struct fit_source){point.value}, &loaded, error))
        return false;
    *proof = proof_of(forecast, point, series_subject(loaded, forecast->model.run->subject->device));
    return true;
}

void fit_runs_free(struct fit_runs *runs) {
    for (size_t i = 0; i < COUNT_OF(runs->items); i++)
        loaded_free(&runs->items[i]);
}
