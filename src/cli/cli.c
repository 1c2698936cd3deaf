#include "cli/cli.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "base/text.h"
#include "import/import.h"

int cli_fail(const struct error *error) {
    say("%s", error->text);
    return EXIT_BAD_INPUT;
}

void cli_print_json(json_t *document) {
    json_dumpf(document, stdout, JSON_INDENT(1));
    json_decref(document);
    putchar('\n');
}

bool cli_overwrites(const char *output, const struct words *inputs) {
    struct stat target, source;
    vec_each (input, inputs)
        if (stat(output, &target) == 0 && stat(*input, &source) == 0 && target.st_dev == source.st_dev &&
            target.st_ino == source.st_ino)
            return true;
    return false;
}

bool cli_read_config(const char *given, struct config *config, struct error *error) {
    const char *path = config_path(given);
    if (path && !given)
        say("using %s, which " CONFIG_VARIABLE " names; `--config /dev/null` leaves it out", path);
    return !path || config_read(path, config, say, error);
}

static bool is_trace(const struct profile *profile) {
    return text_is(profile_text(profile, profile->source), PROFILE_FROM_TRACE);
}

static bool load_pair(struct loaded *loaded, const char *path, struct error *error) {
    struct profile other, *profile = &loaded->profile;
    if (!import_file(path, &other, error))
        return false;
    bool is_pair = is_trace(profile) != is_trace(&other);
    if (is_pair && is_trace(profile)) {
        struct profile trace = *profile;
        *profile = other;
        other = trace;
    }
    if (is_pair)
        import_merge(profile, &other);
    profile_free(&other);
    loaded->is_no_pair = !is_pair;
    return is_pair || fail(error, "two files must be a snapshot and a trace of the same run");
}

bool cli_load(struct loaded *loaded, const struct words *paths, struct error *error) {
    loaded->is_no_pair = paths->count > 2;
    if (loaded->is_no_pair)
        return fail(error, "give one file, or a snapshot and a trace, not %zu files", paths->count);
    if (!import_file(paths->items[0], &loaded->profile, error))
        return false;
    if (paths->count == 2 && !load_pair(loaded, paths->items[1], error)) {
        profile_free(&loaded->profile);
        return false;
    }
    sites_build(&loaded->sites, &loaded->profile, &(struct frame_rules){loaded->own.items, loaded->skip.items});
    progress_clear();
    return true;
}

void cli_unload(struct loaded *loaded) {
    sites_free(&loaded->sites);
    profile_free(&loaded->profile);
}
