#include "cli/processes.h"

#include "base/progress.h"
#include "base/say.h"
#include "cli/choice.h"

static bool choose_device_in(struct loaded *loaded, const char *path, const char *name, const struct device **device,
                             struct error *error) {
    if (choice_device(&loaded->profile, name, device, &loaded->arena, error))
        return true;
    return fail(error, "%s: %s", path, error->text);
}

static bool add_process(struct job_inputs *job, struct loaded *loaded, const char *path, const char *device_name,
                        struct error *error) {
    const struct device *device;
    if (!choose_device_in(loaded, path, device_name, &device, error))
        return false;
    const char *name = loaded_printable(loaded, path);
    struct report report = report_of(&loaded->profile, &loaded->sites, &loaded->arena);
    job_report_add(&job->report, name, &report, device, device_name != NULL);
    vec_push(&job->paths, path);
    vec_each (warning, &loaded->profile.warnings)
        say("warning: %s: %s", name, profile_text(&loaded->profile, *warning));
    return true;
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

bool job_inputs_read(struct job_inputs *job, struct inputs *inputs, struct loaded *loaded, const char *device,
                     struct error *error) {
    *job = (struct job_inputs){0};
    bool *is_from_folder = arena_array(&inputs->arena, bool, inputs->files.count);
    vec_sort(&inputs->files, by_path);
    vec_each (file, &inputs->files) {
        progress_show("reading files", (uint64_t)(file - inputs->files.items), inputs->files.count);
        enum load_result result = inputs_load_file(file, loaded, error);
        if (result == LOAD_FAILED)
            return false;
        if (result == LOAD_LEFT_OUT)
            continue;
        is_from_folder[job->paths.count] = file->is_from_folder;
        bool is_added = add_process(job, loaded, file->path, device, error);
        loaded_free(loaded);
        if (!is_added)
            return false;
    }
    if (!job->paths.count)
        return fail(error, "none of those files is a recording");
    drop_strays(&job->report, is_from_folder);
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

bool load_footprints(struct loaded *loaded, const char *path, const char *device, struct footprints *footprints,
                     struct intern_table *store, struct error *error) {
    if (!load_path(loaded, path, error))
        return false;
    bool is_taken = take_footprints(loaded, path, device, footprints, store, error);
    loaded_free(loaded);
    return is_taken;
}
