#include "cli/processes.h"

#include "base/say.h"
#include "cli/choice.h"

static bool choose_device_in(struct loaded *loaded, const char *path, const char *name, const struct device **device,
                             struct error *error) {
    if (choice_device(&loaded->profile, name, device, &loaded->arena, error))
        return true;
    return fail(error, "%s: %s", path, error->text);
}

static bool add_process(struct job_report *job, struct loaded *loaded, const char *path, const char *device_name,
                        struct error *error) {
    const struct device *device;
    if (!choose_device_in(loaded, path, device_name, &device, error))
        return false;
    const char *name = loaded_printable(loaded, path);
    struct report report = report_of(&loaded->profile, &loaded->sites, &loaded->arena);
    job_report_add(job, name, &report, device, device_name != NULL);
    vec_each (warning, &loaded->profile.warnings)
        say("warning: %s: %s", name, profile_text(&loaded->profile, *warning));
    return true;
}

struct job_reading {
    struct job_inputs *job;
    struct input_file *files;
    const struct loaded *rules;
    const char *device;
    bool *is_from_folder; /* of each of the report's files */
};

/* The result is a report of that one process, or of none. */
static bool read_process(void *context, size_t index, void *result, struct error *error) {
    const struct job_reading *reading = context;
    struct loaded loaded = loaded_like(reading->rules);
    enum load_result loading = inputs_load_file(&reading->files[index], &loaded, error);
    if (loading != LOAD_DONE)
        return loading == LOAD_LEFT_OUT;
    bool is_added = add_process(result, &loaded, reading->files[index].path, reading->device, error);
    loaded_free(&loaded);
    return is_added;
}

static bool take_process(void *context, size_t index, void *result, struct error *error) {
    (void)error;
    const struct job_reading *reading = context;
    const struct job_report *part = result;
    if (!part->processes.count)
        return true;
    reading->is_from_folder[reading->job->paths.count] = reading->files[index].is_from_folder;
    vec_push(&reading->job->paths, reading->files[index].path);
    job_report_merge(&reading->job->report, part);
    return true;
}

static void discard_process(void *result) {
    job_report_free(result);
}

/* Of a folder's files, those that are not processes of the latest run are dropped. Files that were typed all stay. */
static void drop_strays(struct job_report *report, const bool *is_from_folder) {
    ranks_sort_out(&report->processes);
    size_t kept = 0;
    vec_each (process, &report->processes) {
        const char *name = report->files.items[process->file].name;
        const char *flaw = NULL;
        if (process->is_copy)
            flaw = "seems to be of the same process as another file";
        else if (process->is_of_earlier_run)
            flaw = "is of an earlier run than the latest ranks";
        if (flaw && is_from_folder[process->file]) {
            say("left out %s, which %s", name, flaw);
            continue;
        }
        if (flaw)
            say("warning: %s %s", name, flaw);
        report->processes.items[kept++] = *process;
    }
    report->processes.count = kept;
}

static int by_path(const void *left, const void *right) {
    return strverscmp(((const struct input_file *)left)->path, ((const struct input_file *)right)->path);
}

bool job_inputs_read(struct job_inputs *job, struct inputs *inputs, const struct loaded *rules, const char *device,
                     struct error *error) {
    *job = (struct job_inputs){0};
    vec_sort(&inputs->files, by_path);
    struct job_reading reading = {.job = job,
                                  .files = inputs->files.items,
                                  .rules = rules,
                                  .device = device,
                                  .is_from_folder = arena_array(&inputs->arena, bool, inputs->files.count)};
    struct parallel_job work = {.result_bytes = sizeof(struct job_report),
                                .context = &reading,
                                .work = read_process,
                                .take = take_process,
                                .discard = discard_process};
    if (!inputs_work_on(inputs->files.items, inputs->files.count, work, error))
        return false;
    if (!job->paths.count)
        return fail(error, "none of those files is a recording");
    drop_strays(&job->report, reading.is_from_folder);
    job_report_finish(&job->report);
    return true;
}

void job_inputs_free(struct job_inputs *job) {
    job_report_free(&job->report);
    vec_free(&job->paths);
}

static bool take_footprints(struct loaded *loaded, const char *path, const char *name, struct footprints *footprints,
                            struct intern_table *store, struct error *error) {
    const struct device *chosen;
    if (!choose_device_in(loaded, path, name, &chosen, error))
        return false;
    if (chosen && (chosen->unknown & UNKNOWN_HISTORY))
        say("warning: %s has no history, so its final state stands for its peak", path);
    profile_say_warnings(&loaded->profile);
    if (!chosen)
        return fail(error, "%s has no memory data", path);
    *footprints = (struct footprints){arena_array(&store->arena, struct footprint, loaded->profile.devices.count)};
    footprints->items[footprints->count++] = footprint_of(&loaded->profile, &loaded->sites, chosen, store);
    vec_each (device, &loaded->profile.devices)
        if (!name && device != chosen && device_has_memory(device))
            footprints->items[footprints->count++] = footprint_of(&loaded->profile, &loaded->sites, device, store);
    return true;
}

struct footprint_reading {
    const struct words *paths;
    const char *device;
    struct footprints *footprints;
    struct intern_table *store;
};

static bool take_loaded(void *context, size_t index, struct loaded *loaded, struct error *error) {
    const struct footprint_reading *reading = context;
    bool is_taken = take_footprints(loaded, reading->paths->items[index], reading->device, &reading->footprints[index],
                                    reading->store, error);
    loaded_free(loaded);
    return is_taken;
}

bool load_footprints(const struct loaded *rules, const struct words *paths, const char *device,
                     struct footprints *footprints, struct intern_table *store, struct error *error) {
    struct footprint_reading reading = {.paths = paths, .device = device, .footprints = footprints, .store = store};
    return load_each(paths, rules, take_loaded, &reading, error);
}
