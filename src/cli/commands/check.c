#include <math.h>

#include "analysis/usage/peak.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/choice.h"
#include "cli/cli.h"
#include "cli/processes.h"
#include "report/checks.h"

/* What one file gave. */
struct outcome {
    bool is_checked, is_put_off;
    uint64_t identity;
    enum limit_verdict verdict;
    json_t *results;
    struct buffer lines;      /* as they are to be printed */
    struct terminal terminal; /* adds to `lines`, while the file is checked */
};

struct found_export {
    const char *path;
    uint64_t identity;
};

struct check {
    struct loaded rules; /* only its patterns are used */
    const char *typed[LIMIT_KINDS], *baseline_path, *device, *json, *allow_partial;
    struct words named[LIMIT_KINDS];
    struct footprint baseline;
    VEC(struct limit) limits;
    struct input_file *files; /* those that are being read */
    VEC(struct found_export) exports;
    struct map checked; /* its keys are the identities of the runs that were checked */
    size_t file_count;
    json_t *results;
    enum limit_verdict verdict; /* of all so far */
    struct intern_table store;  /* holds the baseline */
    struct arena arena;
};

static bool parse_percent(const char *text, double *percent) {
    char *end;
    *percent = strtod(text, &end);
    return end > text && text_is(end + strspn(end, " "), "%") && *percent >= 0 && *percent <= 1e6;
}

static bool add_limit(struct check *check, struct limit limit, const char *size, struct error *error) {
    double percent;
    if (limit.kind == LIMIT_GROWTH && parse_percent(size, &percent))
        limit.most_bytes = (uint64_t)floor((double)check->baseline.peak_bytes * percent / 100);
    else if (!units_parse_bytes(size, &limit.most_bytes))
        return fail(error, "--%s takes a size such as 8GiB%s, not `%s`", limit_flags[limit.kind],
                    limit.kind == LIMIT_GROWTH ? ", or 5%" : "", size);
    limit.names_device = check->device != NULL;
    limit.allows_partial = check->allow_partial != NULL;
    vec_push(&check->limits, limit);
    return true;
}

static bool add_named_limit(struct check *check, enum limit_kind kind, const char *typed, struct error *error) {
    const char *equals = strrchr(typed, '=');
    if (!equals)
        return fail(error, "--%s takes NAME=SIZE, not `%s`", limit_flags[kind], typed);
    const char *name = arena_copy(&check->arena, typed, (size_t)(equals - typed));
    struct limit limit = {.kind = kind};
    if (kind == LIMIT_RANGE)
        limit.range = name;
    else
        limit.part = name;
    if (kind == LIMIT_CATEGORY && !category_named(name, &limit.category))
        return fail(error, "`%s` is not a category, as parameters, activations and optimizer-state are", name);
    return add_limit(check, limit, equals + 1, error);
}

static bool read_baseline(struct check *check, struct error *error) {
    struct footprints devices;
    struct words paths = {.items = &check->baseline_path, .count = 1};
    if (!load_footprints(&check->rules, &paths, check->device, &devices, &check->store, error))
        return false;
    check->baseline = devices.items[0];
    if (!check->typed[LIMIT_GROWTH])
        check->typed[LIMIT_GROWTH] = "0";
    return true;
}

static bool read_limits(struct check *check, struct error *error) {
    if (check->typed[LIMIT_GROWTH] && !check->baseline_path)
        return fail(error, "--max-growth needs --baseline FILE");
    if (check->baseline_path && !read_baseline(check, error))
        return false;
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        struct limit limit = {.kind = kind, .baseline = &check->baseline};
        if (check->typed[kind] && !add_limit(check, limit, check->typed[kind], error))
            return false;
    }
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        vec_each (typed, &check->named[kind])
            if (!add_named_limit(check, kind, *typed, error))
                return false;
    if (!check->limits.count)
        return fail(error, "give a limit, such as --max-peak 8GiB; see `memprof check --help`");
    return true;
}

static enum limit_verdict worse_of(enum limit_verdict one, enum limit_verdict other) {
    return one == LIMIT_EXCEEDED || other == LIMIT_KEPT ? one : other;
}

/* A limit that the file cannot tell is passed over, since another may still be exceeded. */
static void check_limit(struct outcome *outcome, const char *file, const struct subject *subject,
                        const struct limit *limit) {
    struct check_result result = {
        .file = file, .subject = subject, .limit = limit, .measurement = limit_measure(subject, limit)};
    outcome->verdict = worse_of(outcome->verdict, check_verdict(&result));
    struct error why;
    if (!check_was_measured(&result, &why)) {
        say("%s: %s", file, why.text);
        return;
    }
    if (outcome->results)
        json_array_append_new(outcome->results, check_json(&result));
    else
        check_print(&outcome->terminal, &result);
}

static bool check_loaded(const struct check *check, struct loaded *loaded, const char *path, struct outcome *outcome,
                         struct error *error) {
    const struct profile *profile = &loaded->profile;
    const char *file = loaded_printable(loaded, path);
    const struct device *chosen;
    profile_say_warnings(profile);
    if (!choice_device(profile, check->device, &chosen, &loaded->arena, error))
        return false;
    if (!chosen)
        return fail(error, "it has no memory data");
    const struct device **only_devices = arena_array(&loaded->arena, const struct device *, check->limits.count);
    for (size_t i = 0; i < check->limits.count; i++)
        only_devices[i] = limit_only_device(&check->limits.items[i], profile, chosen);
    vec_each (device, &profile->devices) {
        bool is_usual = device == chosen || (device_has_memory(device) && !device_kind_is_host(device->kind));
        const struct subject *subject = NULL;
        for (size_t i = 0; i < check->limits.count; i++) {
            bool holds_here = only_devices[i] ? only_devices[i] == device : is_usual;
            const struct limit *limit = &check->limits.items[i];
            bool may_hold_here = limit->kind == LIMIT_LEAKED && !only_devices[i] && device->kind == DEVICE_PINNED;
            if (!holds_here && !may_hold_here)
                continue;
            if (!subject)
                subject = subject_of(profile, &loaded->sites, device, &loaded->arena);
            /* Pinned memory gets a row only if it leaks, so a few buffers that are in no loop hold up no pass. */
            if (holds_here || limit_measure(subject, limit).bytes)
                check_limit(outcome, file, subject, limit);
        }
    }
    return true;
}

static bool fill_outcome(const struct check *check, struct loaded *loaded, const char *path, struct outcome *outcome,
                         struct error *error) {
    outcome->verdict = LIMIT_KEPT;
    outcome->results = check->json ? json_array() : NULL;
    outcome->terminal = terminal_of(stdout);
    outcome->terminal.held = &outcome->lines;
    outcome->is_checked = check_loaded(check, loaded, path, outcome, error);
    return outcome->is_checked || fail(error, "%s: %s", path, error->text);
}

/* The same for a recording and its exports, and for nothing else. */
static uint64_t identity_of(const struct profile *profile) {
    const char *host = profile_text(profile, profile->host);
    const uint64_t words[] = {hash_bytes(host, strlen(host)), profile->pid, (uint64_t)profile->rank,
                              (uint64_t)profile->origin_unix_ns, (uint64_t)profile->end_ns};
    uint64_t identity = hash_bytes(words, sizeof words);
    vec_each (device, &profile->devices)
        identity = hash_step(identity, hash_bytes(&device->figures, sizeof device->figures));
    return identity;
}

/* A folder's exports wait until all else has been read, since only then is it known whose recording is there too. */
static bool check_or_put_off(void *context, size_t index, void *result, struct error *error) {
    const struct check *check = context;
    struct input_file *file = &check->files[index];
    struct outcome *outcome = result;
    struct loaded loaded = loaded_like(&check->rules);
    enum load_result loading = inputs_load_file(file, &loaded, error);
    if (loading != LOAD_DONE)
        return loading == LOAD_LEFT_OUT;
    outcome->identity = identity_of(&loaded.profile);
    outcome->is_put_off = file->is_from_folder && loaded.profile.is_export;
    bool is_good = outcome->is_put_off || fill_outcome(check, &loaded, file->path, outcome, error);
    loaded_free(&loaded);
    return is_good;
}

static bool take_outcome(void *context, size_t index, void *result, struct error *error) {
    (void)error;
    struct check *check = context;
    const struct outcome *outcome = result;
    if (outcome->is_put_off)
        vec_push(&check->exports, (struct found_export){check->files[index].path, outcome->identity});
    if (!outcome->is_checked)
        return true;
    map_put(&check->checked, outcome->identity, 1);
    check->file_count++;
    check->verdict = worse_of(check->verdict, outcome->verdict);
    if (outcome->results)
        json_array_extend(check->results, outcome->results);
    progress_clear();
    if (outcome->lines.count)
        fwrite(outcome->lines.items, 1, outcome->lines.count, stdout);
    return true;
}

static void discard_outcome(void *result) {
    struct outcome *outcome = result;
    json_decref(outcome->results);
    vec_free(&outcome->lines);
}

static bool check_each(struct check *check, struct input_file *files, size_t count, struct error *error) {
    check->files = files;
    struct parallel_job job = {.result_bytes = sizeof(struct outcome),
                               .context = check,
                               .work = check_or_put_off,
                               .take = take_outcome,
                               .discard = discard_outcome};
    return inputs_work_on(files, count, job, error);
}

/* Every recording is checked, even one of an earlier run: a pass must not rest on a guess of which files count. */
static bool check_files(struct check *check, struct inputs *inputs, struct error *error) {
    if (!check_each(check, inputs->files.items, inputs->files.count, error))
        return false;
    struct input_file *exports = arena_array(&check->arena, struct input_file, check->exports.count);
    size_t export_count = 0;
    vec_each (found, &check->exports) {
        if (map_get(&check->checked, found->identity))
            say("left out %s, which is an export of a run that is checked", found->path);
        else
            exports[export_count++] = (struct input_file){.path = found->path};
        map_put(&check->checked, found->identity, 1);
    }
    if (!check_each(check, exports, export_count, error))
        return false;
    if (!check->file_count)
        return fail(error, "none of those files is a recording");
    return true;
}

static int run(const struct command *command, int count, char **arguments) {
    struct check check = {.verdict = LIMIT_KEPT};
    const struct flag flags[] = {
        {limit_flags[LIMIT_PEAK], 0, "SIZE", "limit the memory in use at once", &check.typed[LIMIT_PEAK]},
        {limit_flags[LIMIT_RESERVED], 0, "SIZE", "limit the memory taken from the driver at once",
         &check.typed[LIMIT_RESERVED]},
        {limit_flags[LIMIT_LEAKED], 0, "SIZE", "limit what is held by sites that grow from step to step",
         &check.typed[LIMIT_LEAKED]},
        {limit_flags[LIMIT_LIVE], 0, "SIZE", "limit what is still allocated at the end", &check.typed[LIMIT_LIVE]},
        {limit_flags[LIMIT_RANGE], 0, "NAME=SIZE", "limit the peak during that range",
         .values = &check.named[LIMIT_RANGE]},
        {limit_flags[LIMIT_CATEGORY], 0, "NAME=SIZE", "limit what a role, such as activations, holds at the peak",
         .values = &check.named[LIMIT_CATEGORY]},
        {limit_flags[LIMIT_MODULE], 0, "PATH=SIZE", "limit what modules, such as layers.*.mlp, hold at the peak",
         .values = &check.named[LIMIT_MODULE]},
        {"baseline", 0, "FILE", "an earlier run, to compare the peak with", &check.baseline_path},
        {limit_flags[LIMIT_GROWTH], 0, "SIZE",
         "limit the peak's growth over the baseline: a size, or a share such as 5% (default: 0)",
         &check.typed[LIMIT_GROWTH]},
        {"allow-partial", 0, NULL, "judge a run that did not finish, or a window, on what it covers",
         &check.allow_partial},
        {"device", 0, "DEVICE", "check only this one, such as cuda:1", &check.device},
        {"json", 0, NULL, "print the results as JSON", &check.json},
        SITE_FLAGS(&check.rules),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (!files.count)
        return cli_misuse(command, "which file? Give a recording, such as the snap.bin that `memprof record` writes");
    struct error error;
    struct inputs inputs;
    check.results = json_array();
    bool is_checked =
        inputs_list(&inputs, &files, &error) && read_limits(&check, &error) && check_files(&check, &inputs, &error);
    if (is_checked && check.json)
        cli_print_json(checks_json(check.results, check.verdict));
    else
        json_decref(check.results);
    inputs_free(&inputs);
    vec_free(&check.limits);
    vec_free(&check.exports);
    map_free(&check.checked);
    intern_free(&check.store);
    arena_free(&check.arena);
    if (!is_checked)
        return cli_fail(&error);
    if (check.verdict == LIMIT_UNDECIDED)
        return EXIT_BAD_INPUT;
    return check.verdict == LIMIT_EXCEEDED ? EXIT_CHECK_FAILED : 0;
}

const struct command check_command = {
    .name = "check",
    .usage = "FILE... --max-peak SIZE [LIMITS]",
    .summary = "Fail if a run is over a memory limit; for CI.",
    .details =
        "It exits with 1 if a limit is exceeded, and with 2 if the file cannot tell, as when the run was cut short.",
    .run = run,
    .examples = {{"To fail above a peak of 8 GiB", "memprof check snap.bin --max-peak 8GiB"},
                 {"To fail if the peak is over 5% above that of an earlier run",
                  "memprof check snap.bin --baseline main.bin --max-growth 5%"}},
};
