#include "cli/inputs.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/say.h"
#include "base/text.h"
#include "base/units.h"
#include "import/import.h"
#include "launch/output_name.h"

/* A dump is of a process that has a file of its own. */
static int may_be_recording(const struct dirent *entry) {
    static const char *const packed[] = {".gz", ".zst", ".xz", ".bz2", ".zip"};
    if (entry->d_name[0] == '.' || output_name_is_dump(entry->d_name))
        return 0;
    for (size_t i = 0; i < COUNT_OF(packed); i++)
        if (text_ends(entry->d_name, packed[i]))
            return 1;
    return import_name_is_usual(entry->d_name);
}

/* As in `memprof stats run --json > run/stats.json`, where the shell has made the file already. */
static bool is_our_output(const char *path) {
    struct stat file, output;
    return stat(path, &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 && file.st_dev == output.st_dev &&
           file.st_ino == output.st_ino;
}

static bool add_file_or_folder(struct inputs *inputs, const char *path, struct error *error) {
    struct dirent **entries = NULL;
    int count = text_is(path, "-") ? -1 : scandir(path, &entries, may_be_recording, versionsort);
    if (count < 0) {
        vec_push(&inputs->files, (struct input_file){.path = path});
        return true;
    }
    for (int i = 0; i < count; i++) {
        const char *inside =
            arena_format(&inputs->arena, "%s%s%s", path, text_ends(path, "/") ? "" : "/", entries[i]->d_name);
        if (!is_our_output(inside))
            vec_push(&inputs->files, (struct input_file){.path = inside, .is_from_folder = true});
        free(entries[i]);
    }
    free(entries);
    if (!count)
        return fail(error, "the folder %s has no .bin, .pickle, .pkl, .json, .prof or compressed file", path);
    return true;
}

bool inputs_list(struct inputs *inputs, const struct words *typed, struct error *error) {
    *inputs = (struct inputs){.shape = MANY_PROCESSES};
    vec_each (path, typed)
        if (!add_file_or_folder(inputs, *path, error))
            return false;
    return true;
}

static bool is_trace(const struct profile *profile) {
    return text_is(profile_text(profile, profile->source), PROFILE_FROM_TRACE);
}

static uint64_t size_of_file(const char *path) {
    struct stat status;
    bool is_plain = !text_is(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return is_plain ? (uint64_t)status.st_size : PARALLEL_IN_TURN;
}

bool inputs_work_on(const struct input_file *files, size_t count, struct parallel_job job, struct error *error) {
    struct arena arena = {0};
    uint64_t *sizes = arena_array(&arena, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] = size_of_file(files[i].path);
    job.title = count == 1 ? "reading" : arena_format(&arena, "reading %s files", units_count(count).text);
    job.count = count;
    job.sizes = sizes;
    bool is_done = parallel_run(&job, allowance_read(""), error);
    arena_free(&arena);
    return is_done;
}

static bool read_ahead(void *context, size_t index, void *profile, struct error *error) {
    const struct inputs *inputs = context;
    return import_file(inputs->files.items[index].path, profile, error);
}

static bool keep_read_ahead(void *context, size_t index, void *profile, struct error *error) {
    (void)error;
    struct inputs *inputs = context;
    inputs->files.items[index].read_ahead = arena_copy(&inputs->arena, profile, sizeof(struct profile));
    *(struct profile *)profile = (struct profile){0};
    return true;
}

static void discard_profile(void *profile) {
    profile_free(profile);
}

static bool classify_files(struct inputs *inputs, struct error *error) {
    inputs->shape = inputs->files.count == 1 ? ONE_FILE : MANY_PROCESSES;
    if (inputs->files.count != 2)
        return true;
    struct parallel_job job = {.result_bytes = sizeof(struct profile),
                               .result_is_large = true,
                               .context = inputs,
                               .work = read_ahead,
                               .take = keep_read_ahead,
                               .discard = discard_profile};
    if (!inputs_work_on(inputs->files.items, inputs->files.count, job, error))
        return false;
    if (is_trace(inputs->files.items[0].read_ahead) != is_trace(inputs->files.items[1].read_ahead))
        inputs->shape = SNAPSHOT_AND_TRACE;
    return true;
}

bool inputs_classify(struct inputs *inputs, const struct words *typed, struct error *error) {
    if (!inputs_list(inputs, typed, error))
        return false;
    vec_each (file, &inputs->files)
        if (file->is_from_folder)
            return true;
    return classify_files(inputs, error);
}

void inputs_free(struct inputs *inputs) {
    vec_each (file, &inputs->files)
        if (file->read_ahead)
            profile_free(file->read_ahead);
    vec_free(&inputs->files);
    arena_free(&inputs->arena);
}

static enum import_result take_profile(struct input_file *file, struct profile *profile, struct error *error) {
    if (!file->read_ahead)
        return import_try(file->path, profile, error);
    *profile = *file->read_ahead;
    file->read_ahead = NULL;
    return IMPORTED;
}

void loaded_name_sites(struct loaded *loaded) {
    struct frame_rules rules = {.own = loaded->own.items, .skip = loaded->skip.items};
    sites_build(&loaded->sites, &loaded->profile, &rules);
    progress_clear();
}

enum load_result inputs_load_file(struct input_file *file, struct loaded *loaded, struct error *error) {
    enum import_result result = take_profile(file, &loaded->profile, error);
    if (result == IMPORT_OTHER_DATA && file->is_from_folder) {
        say("left out %s, which is not a recording", file->path);
        return LOAD_LEFT_OUT;
    }
    if (result == IMPORT_SEVERAL && file->is_from_folder) {
        say("left out %s", error->text);
        return LOAD_LEFT_OUT;
    }
    if (result != IMPORTED)
        return LOAD_FAILED;
    loaded_name_sites(loaded);
    return LOAD_DONE;
}

bool inputs_load_run(struct inputs *inputs, struct loaded *loaded, struct error *error) {
    struct input_file *files = inputs->files.items;
    if (inputs->shape == SNAPSHOT_AND_TRACE) {
        size_t trace = is_trace(files[0].read_ahead) ? 0 : 1;
        import_merge(files[1 - trace].read_ahead, files[trace].read_ahead);
        profile_free(files[trace].read_ahead);
        files[trace].read_ahead = NULL;
        return inputs_load_file(&files[1 - trace], loaded, error) == LOAD_DONE;
    }
    return inputs_load_file(&files[0], loaded, error) == LOAD_DONE;
}

bool load_run(struct loaded *loaded, const struct words *paths, struct error *error) {
    if (paths->count > 2)
        return fail(error, "give one file, or a snapshot and a trace, not %zu files", paths->count);
    struct inputs inputs = {0};
    vec_each (path, paths)
        vec_push(&inputs.files, (struct input_file){.path = *path});
    bool is_loaded = classify_files(&inputs, error);
    if (is_loaded && inputs.shape == MANY_PROCESSES)
        is_loaded = fail(error, "two files must be a snapshot and a trace of the same run");
    if (is_loaded)
        is_loaded = inputs_load_run(&inputs, loaded, error);
    inputs_free(&inputs);
    return is_loaded;
}

bool load_path(struct loaded *loaded, const char *path, struct error *error) {
    return inputs_load_file(&(struct input_file){.path = path}, loaded, error) == LOAD_DONE;
}

struct loading {
    const struct words *paths;
    struct loaded rules;
    loaded_taker *take;
    void *context;
};

static bool load_one(void *context, size_t index, void *result, struct error *error) {
    const struct loading *loading = context;
    struct loaded *loaded = result;
    *loaded = loading->rules;
    return load_path(loaded, loading->paths->items[index], error);
}

static bool hand_over(void *context, size_t index, void *result, struct error *error) {
    const struct loading *loading = context;
    bool is_taken = loading->take(loading->context, index, result, error);
    *(struct loaded *)result = (struct loaded){0};
    return is_taken;
}

static void discard_loaded(void *loaded) {
    loaded_free(loaded);
}

bool load_each(const struct words *paths, const struct loaded *rules, loaded_taker *take, void *context,
               struct error *error) {
    struct loading loading = {.paths = paths, .rules = loaded_like(rules), .take = take, .context = context};
    VEC(struct input_file) files = {0};
    vec_each (path, paths)
        vec_push(&files, (struct input_file){.path = *path});
    struct parallel_job job = {.result_bytes = sizeof(struct loaded),
                               .result_is_large = true,
                               .context = &loading,
                               .work = load_one,
                               .take = hand_over,
                               .discard = discard_loaded};
    bool is_done = inputs_work_on(files.items, files.count, job, error);
    vec_free(&files);
    return is_done;
}

struct loaded loaded_like(const struct loaded *rules) {
    return (struct loaded){.own = rules->own, .skip = rules->skip};
}

void loaded_free(struct loaded *loaded) {
    arena_free(&loaded->arena);
    sites_free(&loaded->sites);
    profile_free(&loaded->profile);
}

const char *loaded_printable(struct loaded *loaded, const char *path) {
    return profile_text(&loaded->profile, profile_add_text(&loaded->profile, path));
}
