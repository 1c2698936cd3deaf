#include "cli/series.h"

#include "analysis/usage/peak.h"
#include "cli/choice.h"

/* NULL if there is none. */
static const struct device *device_named(struct loaded *run, const char *name) {
    const struct device *device;
    struct error ignored;
    return choice_device(&run->profile, name, &device, &run->arena, &ignored) ? device : NULL;
}

/* Each rank of a job has a device of another name, and the runs may be of different ranks. */
static const struct subject *subject_named(struct loaded *run, const char *name) {
    const struct device *device = device_named(run, name);
    return subject_of(&run->profile, &run->sites, device ? device : device_to_show(&run->profile), &run->arena);
}

const struct subject *series_subject(struct loaded *run, const struct device *like) {
    return subject_named(run, device_label(like->kind, like->index).text);
}

static struct forecast *forecast_on(struct loaded *runs, struct forecast_question question, const char *name) {
    for (size_t i = 0; i < question.count; i++)
        question.subjects[i] = subject_named(&runs[i], name);
    struct forecast *forecast = xcalloc(1, sizeof *forecast);
    forecast_init(forecast, &question);
    return forecast;
}

static bool all_have(struct loaded *runs, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (!device_named(&runs[i], name))
            return false;
    return true;
}

struct forecast *series_forecast(struct loaded *runs, struct forecast_question question, const char *device_name) {
    if (device_name)
        return forecast_on(runs, question, device_name);
    const struct profile *largest = &runs[question.count - 1].profile;
    const struct device *fullest = device_to_show(largest);
    struct forecast *tightest = forecast_on(runs, question, device_label(fullest->kind, fullest->index).text);
    vec_each (device, &largest->devices) {
        struct device_label label = device_label(device->kind, device->index);
        if (device == fullest || device->kind != fullest->kind || !all_have(runs, question.count, label.text))
            continue;
        struct forecast *other = forecast_on(runs, question, label.text), *looser = other;
        if (forecast_is_tighter(other, tightest)) {
            looser = tightest;
            tightest = other;
        }
        forecast_free(looser);
        free(looser);
    }
    return tightest;
}
