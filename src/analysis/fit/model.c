#include "analysis/fit/model.h"

#include <math.h>

#include "analysis/fit/prelude.h"

/* Of the runs that are left, the largest that is whole; or else the one that got furthest. */
static const struct fit_run *take_best(const struct fit_run *runs, size_t count, bool *is_taken) {
    size_t best = count;
    for (size_t i = 0; i < count; i++) {
        if (is_taken[i])
            continue;
        if (best == count || fit_run_is_whole(&runs[i]) ||
            (!fit_run_is_whole(&runs[best]) && runs[i].requests.count >= runs[best].requests.count))
            best = i;
    }
    is_taken[best] = true;
    return &runs[best];
}

static void write_history(struct fit_model *model) {
    const struct fit_run *run = model->run;
    const struct device *asked = &run->original.asked.device;
    rewrite_begin(&model->rewrite, &run->original);
    prelude_write(run, &model->rewrite);
    for (size_t i = run->first_event; i < run->end_event; i++)
        rewrite_copy_event(&model->rewrite, &asked->events.items[i]);
}

void fit_model_init(struct fit_model *model, const struct fit_run *runs, size_t count) {
    bool is_taken[FIT_MOST_RUNS] = {0};
    *model = (struct fit_model){.run = take_best(runs, count, is_taken), .pairing_count = count - 1};
    for (size_t i = 0; i < model->pairing_count; i++)
        model->pairings[i] = pairing_of(model->run, take_best(runs, count, is_taken), &model->arena);
    model->growths = growths_of(model->run, model->pairings, model->pairing_count, &model->arena);
    model->sizes = arena_array(&model->arena, double, model->growths.count + 1);
    write_history(model);
}

void fit_model_free(struct fit_model *model) {
    rewrite_end(&model->rewrite);
    arena_free(&model->arena);
}

static void set_sizes(struct fit_model *model, uint64_t value) {
    for (size_t i = 0; i < model->growths.count; i++)
        model->sizes[i] = (double)law_bytes_at(&model->growths.items[i].law, value);
}

static struct fit_peak peak_of_sizes(const struct fit_model *model) {
    struct fit_peak peak = {0};
    double live_bytes = 0;
    vec_each (move, &model->run->moves) {
        double bytes = model->sizes[model->growths.of_request[move->request]];
        live_bytes += move->is_free ? -bytes : bytes;
        if (live_bytes > peak.bytes)
            peak = (struct fit_peak){live_bytes, (size_t)(move - model->run->moves.items) + 1};
    }
    return peak;
}

struct fit_peak fit_model_peak(struct fit_model *model, uint64_t value) {
    set_sizes(model, value);
    return peak_of_sizes(model);
}

struct fit_peak fit_model_extreme(struct fit_model *model, uint64_t value, enum doubt doubt, bool is_greater) {
    set_sizes(model, value);
    for (size_t i = 0; i < model->growths.count; i++) {
        if (model->growths.items[i].doubt != doubt)
            continue;
        double rival_bytes = (double)law_bytes_at(&model->growths.items[i].rival, value);
        model->sizes[i] = is_greater ? fmax(model->sizes[i], rival_bytes) : fmin(model->sizes[i], rival_bytes);
    }
    return peak_of_sizes(model);
}

struct replay fit_model_play(struct fit_model *model, uint64_t value, const struct allocator_settings *settings,
                             uint64_t capacity_bytes) {
    if (fit_model_peak(model, value).bytes >= (double)LAW_MOST_BYTES)
        return (struct replay){.fits = false};
    const struct fit_run *run = model->run;
    for (size_t i = 0; i < run->requests.count; i++)
        model->rewrite.device.blocks.items[run->requests.items[i].block].size_bytes =
            (uint64_t)model->sizes[model->growths.of_request[i]];
    return rewrite_play(&model->rewrite, settings, capacity_bytes);
}

bool *fit_live_after(const struct fit_run *run, size_t moves) {
    bool *is_live = xcalloc(run->requests.count + 1, sizeof *is_live);
    for (size_t i = 0; i < moves; i++)
        is_live[run->moves.items[i].request] = !run->moves.items[i].is_free;
    return is_live;
}
