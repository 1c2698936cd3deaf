#include "cli/check_files.h"

#include "base/progress.h"
#include "base/say.h"
#include "cli/choice.h"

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
    const struct check_request *request;
    struct input_file *files; /* those that are being read */
    VEC(struct found_export) exports;
    struct map checked; /* its keys are the identities of the runs that were checked */
    size_t file_count;
    json_t *results;
    enum limit_verdict verdict; /* of all so far */
    struct arena arena;
};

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

static bool check_loaded(const struct check_request *request, struct loaded *loaded, const char *path,
                         struct outcome *outcome, struct error *error) {
    const struct profile *profile = &loaded->profile;
    const char *file = loaded_printable(loaded, path);
    const struct device *chosen;
    profile_say_warnings(profile);
    if (!choice_device(profile, request->device, &chosen, &loaded->arena, error))
        return false;
    if (!chosen)
        return fail(error, "it has no memory data");
    const struct device **only_devices = arena_array(&loaded->arena, const struct device *, request->limits.count);
    for (size_t i = 0; i < request->limits.count; i++)
        only_devices[i] = limit_only_device(&request->limits.items[i], profile, chosen);
    vec_each (device, &profile->devices) {
        bool is_usual = device == chosen || (device_has_memory(device) && !device_kind_is_host(device->kind));
        const struct subject *subject = NULL;
        for (size_t i = 0; i < request->limits.count; i++) {
            bool holds_here = only_devices[i] ? only_devices[i] == device : is_usual;
            const struct limit *limit = &request->limits.items[i];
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

static bool fill_outcome(const struct check_request *request, struct loaded *loaded, const char *path,
                         struct outcome *outcome, struct error *error) {
    outcome->verdict = LIMIT_KEPT;
    outcome->results = request->json ? json_array() : NULL;
    outcome->terminal = terminal_of(stdout);
    outcome->terminal.held = &outcome->lines;
    outcome->is_checked = check_loaded(request, loaded, path, outcome, error);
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
    struct loaded loaded = loaded_like(&check->request->rules);
    enum load_result loading = inputs_load_file(file, &loaded, error);
    if (loading != LOAD_DONE)
        return loading == LOAD_LEFT_OUT;
    outcome->identity = identity_of(&loaded.profile);
    outcome->is_put_off = file->is_from_folder && loaded.profile.is_export;
    bool is_good = outcome->is_put_off || fill_outcome(check->request, &loaded, file->path, outcome, error);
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
static bool check_all(struct check *check, struct inputs *inputs, struct error *error) {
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

bool check_files(const struct check_request *request, struct inputs *inputs, json_t *results,
                 enum limit_verdict *verdict, struct error *error) {
    struct check check = {.request = request, .results = results, .verdict = LIMIT_KEPT};
    bool is_checked = check_all(&check, inputs, error);
    *verdict = check.verdict;
    vec_free(&check.exports);
    map_free(&check.checked);
    arena_free(&check.arena);
    return is_checked;
}
