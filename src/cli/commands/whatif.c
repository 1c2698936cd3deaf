#include <fnmatch.h>

#include "cli/choice.h"
#include "cli/cli.h"
#include "profile/pools.h"
#include "report/prediction.h"

struct request {
    struct loaded loaded;
    struct words settings, without;
    const char *json, *device;
    uint64_t capacity_bytes;
};

static bool mark_matching_sites(struct loaded *loaded, const char *pattern, bool *marks, struct error *error) {
    /* A line number must match whole: train.py:8 is not train.py:80. */
    const char *inside = arena_format(&loaded->arena, "*%s[!0-9]*", pattern);
    const char *at_end = arena_format(&loaded->arena, "*%s", pattern);
    bool is_found = false;
    for (site_id site = 0; site < sites_count(&loaded->sites); site++) {
        const char *label = sites_label(&loaded->sites, site);
        if (strcmp(label, pattern) == 0 || fnmatch(inside, label, 0) == 0 || fnmatch(at_end, label, 0) == 0) {
            marks[site] = true;
            is_found = true;
        }
    }
    if (!is_found)
        return fail(error, "no site matches `%s`; `memprof stats` lists them", pattern);
    return true;
}

static bool ask_without(struct request *request, struct whatif_question *question, struct error *error) {
    bool *marks = arena_array(&request->loaded.arena, bool, sites_count(&request->loaded.sites));
    vec_each (pattern, &request->without)
        if (!mark_matching_sites(&request->loaded, *pattern, marks, error))
            return false;
    question->is_left_out = marks;
    return true;
}

/* The settings that were typed are applied on top of the run's own. */
static bool ask_settings(struct request *request, const struct device *device, struct whatif_question *question,
                         struct error *error) {
    if (!pools_with_model(device))
        return fail(error, "those are settings of PyTorch's GPU allocator, which this device's memory is not from");
    struct allocator_settings *settings = arena_array(&request->loaded.arena, struct allocator_settings, 1);
    struct error told_as_caveat;
    allocator_settings_of(&request->loaded.profile, device, settings, &told_as_caveat);
    vec_each (typed, &request->settings)
        if (!allocator_settings_parse(settings, *typed, error))
            return false;
    question->settings = settings;
    return true;
}

static bool predict(struct request *request, struct prediction *prediction, struct error *error) {
    struct loaded *loaded = &request->loaded;
    const struct device *device;
    struct whatif_question question = {.capacity_bytes = request->capacity_bytes, .wants_least_capacity = true};
    if (!choice_device(&loaded->profile, request->device, &device, &loaded->arena, error))
        return false;
    if (!device)
        return fail(error, "this file has no memory data");
    if (request->without.count && !ask_without(request, &question, error))
        return false;
    if (!device->events.count)
        return fail(error, "this file has no history to replay");
    if (request->settings.count && !ask_settings(request, device, &question, error))
        return false;
    *prediction = prediction_of(subject_of(&loaded->profile, &loaded->sites, device, &loaded->arena), question);
    return true;
}

static int run(const struct command *command, int count, char **arguments) {
    struct request request = {0};
    const char *capacity = NULL;
    const struct flag flags[] = {
        {"capacity", 0, "SIZE", "would the run fit in this much, such as 24GiB?", &capacity},
        {"allocator", 0, "KEY:VALUE", "settings as in PYTORCH_CUDA_ALLOC_CONF, such as expandable_segments:True",
         .values = &request.settings},
        {"without", 0, "SITE", "leave out the blocks of sites that match, such as train.py:88",
         .values = &request.without},
        {"device", 0, "DEVICE", "the device to look at, such as cuda:1 (default: the fullest)", &request.device},
        {"json", 0, NULL, "print the answer as JSON", &request.json},
        SITE_FLAGS(&request.loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (files.count != 1)
        return cli_misuse(command, "give one file");
    if (!cli_read_capacity(command, capacity, &request.capacity_bytes))
        return EXIT_BAD_INPUT;
    struct error error;
    if (!load_path(&request.loaded, files.items[0], &error))
        return cli_fail(&error);
    struct prediction prediction;
    bool is_answered = predict(&request, &prediction, &error);
    profile_say_warnings(&request.loaded.profile);
    struct terminal terminal = terminal_of(stdout);
    if (is_answered && request.json)
        cli_print_json(prediction_json(&prediction));
    else if (is_answered)
        prediction_print(&terminal, &prediction);
    loaded_free(&request.loaded);
    return is_answered ? 0 : cli_fail(&error);
}

const struct command whatif_command = {
    .name = "whatif",
    .usage = "FILE [--capacity SIZE] [--allocator KEY:VALUE] [--without SITE]",
    .summary = "Predict whether a run would fit another GPU, or other settings.",
    .details =
        "The recording is replayed through an imitation of PyTorch's caching allocator. The program is not run again.",
    .run = run,
    .examples = {{"To ask whether the same run would fit in 16 GiB", "memprof whatif snap.bin --capacity 16GiB"},
                 {"To ask what an allocator setting would save",
                  "memprof whatif snap.bin --allocator expandable_segments:True"}},
};
