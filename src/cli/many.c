#include "cli/many.h"

#include <dirent.h>

#include "analysis/usage/peak.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/choice.h"
#include "launch/output_name.h"
#include "report/summary.h"

enum { LISTED_PROCESSES = 32 };

static int is_recording(const struct dirent *entry) {
    static const char *const endings[] = {".bin", ".pickle", ".pkl", ".json", ".gz", ".spool"};
    for (size_t i = 0; entry->d_name[0] != '.' && i < COUNT_OF(endings); i++)
        if (text_ends(entry->d_name, endings[i]))
            return !output_name_is_dump(entry->d_name);
    return 0;
}

bool many_expand(struct words *files, bool *had_folder, struct arena *arena, struct error *error) {
    struct words all = {0};
    const char *empty = NULL;
    vec_each (file, files) {
        struct dirent **entries = NULL;
        int count = scandir(*file, &entries, is_recording, versionsort);
        if (count < 0)
            vec_push(&all, *file);
        for (int i = 0; i < count; i++) {
            vec_push(&all, arena_format(arena, "%s%s%s", *file, text_ends(*file, "/") ? "" : "/", entries[i]->d_name));
            free(entries[i]);
        }
        free(entries);
        *had_folder |= count >= 0;
        empty = count ? empty : *file;
    }
    *files = (struct words){all.count ? arena_copy(arena, all.items, all.count * sizeof *all.items) : NULL, all.count};
    vec_free(&all);
    return !empty || fail(error, "the folder %s has no .bin, .pickle, .pkl, .json or .gz file", empty);
}

static bool load_device(struct loaded *loaded, const char *path, const char *name, const struct device **device,
                        struct error *error) {
    if (!cli_load(loaded, &(struct words){&path, 1}, error))
        return false;
    if (choice_device(&loaded->profile, name, device, &loaded->sites.arena, error))
        return true;
    cli_unload(loaded);
    return fail(error, "%s: %s", path, error->text);
}

bool load_footprints(struct loaded *loaded, const char *path, const char *name, struct footprints *footprints,
                     struct arena *arena, struct error *error) {
    const struct device *chosen;
    if (!load_device(loaded, path, name, &chosen, error))
        return false;
    *footprints = (struct footprints){arena_array(arena, struct footprint, loaded->profile.devices.count)};
    if (chosen)
        footprints->items[footprints->count++] = footprint_of(&loaded->sites, chosen, arena);
    vec_each (device, &loaded->profile.devices)
        if (!name && device != chosen && device_has_memory(device))
            footprints->items[footprints->count++] = footprint_of(&loaded->sites, device, arena);
    if (chosen && (chosen->unknown & UNKNOWN_HISTORY))
        say("warning: %s has no history, so its final state stands for its peak", path);
    profile_say_warnings(&loaded->profile);
    cli_unload(loaded);
    return chosen || fail(error, "%s has no memory data", path);
}

bool load_footprint(struct loaded *loaded, const char *path, const char *name, struct footprint *footprint,
                    struct arena *arena, struct error *error) {
    struct footprints all;
    if (!load_footprints(loaded, path, name, &all, arena, error))
        return false;
    *footprint = all.items[0];
    return true;
}

static const char *kept(struct many *many, const char *text) {
    return text ? arena_copy(&many->arena, text, strlen(text)) : NULL;
}

static bool read_process(struct many *many, struct loaded *loaded, const char *path, const char *name,
                         struct error *error) {
    const struct device *device;
    if (!load_device(loaded, path, name, &device, error))
        return false;
    struct profile *profile = &loaded->profile;
    struct process process = {path, kept(many, profile_text(profile, profile_add_text(profile, path))),
                              .host = kept(many, profile_text(profile, profile->host)), .rank = profile->rank};
    process.label = profile->rank >= 0 ? arena_format(&many->arena, "rank %lld", (long long)profile->rank)
                                       : text_base_name(process.name);
    if (device) {
        process.peak_bytes = device->figures.peak_bytes;
        process.peak_reserved_bytes = device->figures.peak_reserved_bytes;
        process.failures = device->figures.failures;
    }
    vec_each (warning, &profile->warnings)
        say("warning: %s: %s", process.name, profile_text(profile, *warning));
    vec_push(&many->processes, process);
    cli_unload(loaded);
    return true;
}

/* With `typical`, also what sets this process apart from that one. */
static bool add_findings(struct many *many, struct loaded *loaded, const struct process *process, const char *name,
                         const struct footprint *typical, struct error *error) {
    const struct device *device;
    if (!load_device(loaded, process->path, name, &device, error))
        return false;
    if (device && typical) {
        struct diff diff = diff_of(*typical, footprint_of(&loaded->sites, device, &many->arena), &many->arena);
        vec_push(&many->findings, outlier_finding(many->extremes, &diff, &many->arena));
    }
    struct findings own = device ? findings_of((struct subject){&loaded->profile, &loaded->sites, device, &many->arena})
                                 : (struct findings){0};
    vec_each (finding, &own) {
        finding->title = arena_format(&many->arena, "%s: %s", process->label, finding->title);
        finding->site = kept(many, finding->site);
        vec_push(&many->findings, *finding);
    }
    vec_free(&own);
    cli_unload(loaded);
    return true;
}

bool many_read(struct many *many, struct loaded *loaded, const struct words *files, const char *device,
               struct error *error) {
    vec_each (file, files) {
        progress_show("reading files", (uint64_t)(file - files->items), files->count);
        if (!read_process(many, loaded, *file, device, error))
            return false;
    }
    struct extremes extremes = many->extremes = processes_compare(&many->processes);
    struct footprint typical = {0};
    bool stands_apart = extremes_stand_apart(extremes);
    if (stands_apart && extremes.typical->peak_bytes &&
        !load_footprint(loaded, extremes.typical->path, device, &typical, &many->arena, error))
        return false;
    const struct process *failed = NULL;
    vec_each (process, &many->processes)
        failed = !failed && process->failures ? process : failed;
    return (!failed || failed == extremes.highest || add_findings(many, loaded, failed, device, NULL, error)) &&
           add_findings(many, loaded, extremes.highest, device, stands_apart ? &typical : NULL, error);
}

void many_print(const struct many *many) {
    const struct process *highest = many->extremes.highest;
    size_t listed = 0;
    printf("Peak %s, in %s, of %zu process%s\n\n%11s %11s %6s  %s\n", units_bytes(highest->peak_bytes).text,
           highest->label, many->processes.count, many->processes.count == 1 ? "" : "es", "peak", "reserved", "rank",
           "file");
    vec_each (process, &many->processes) {
        if (listed >= LISTED_PROCESSES && process != highest && !process->failures)
            continue;
        printf("%11s %11s %6s  %s%s%s%s\n", units_bytes(process->peak_bytes).text,
               units_bytes(process->peak_reserved_bytes).text,
               process->rank < 0 ? "" : units_count((uint64_t)process->rank).text, process->name,
               process->host[0] ? ", from " : "", process->host, process->failures ? "; ran out of memory" : "");
        listed++;
    }
    if (listed < many->processes.count)
        printf("%32s%zu more, which --json lists\n", "", many->processes.count - listed);
    putchar('\n');
    summary_print_findings(stdout, many->findings);
}

void many_free(struct many *many) {
    vec_free(&many->processes);
    vec_free(&many->findings);
    arena_free(&many->arena);
}
