#include "import/import.h"

#include "base/text.h"
#include "import/readers.h"
#include "import/unpack/unpack.h"

struct importer {
    bool (*matches)(const struct input *input);
    format_reader *read;
    const char *const *endings; /* of the names that such files usually have */
    const char *export_source;  /* for a format in which exports enclose a snapshot */
};

/* The first that matches is used. */
static const struct importer importers[] = {
    {.matches = snapshot_matches, .read = snapshot_read, .endings = TEXTS(".bin")},
    {.matches = spool_matches, .read = spool_read, .endings = TEXTS(".spool")},
    {.matches = pprof_matches, .read = jax_profile_read, .endings = TEXTS(".prof")},
    {.matches = pickle_matches,
     .read = pickle_read,
     .endings = TEXTS(".pickle", ".pkl"),
     .export_source = PROFILE_FROM_PYTORCH},
    {.matches = json_snapshot_matches,
     .read = json_snapshot_read,
     .endings = TEXTS(".json"),
     .export_source = PROFILE_FROM_PYTORCH},
    {.matches = trace_matches, .read = trace_read, .endings = TEXTS(".json"), .export_source = PROFILE_FROM_TRACE},
};

bool import_name_is_usual(const char *name) {
    for (size_t i = 0; i < COUNT_OF(importers); i++)
        for (const char *const *ending = importers[i].endings; *ending; ending++)
            if (text_ends(name, *ending))
                return true;
    return false;
}

static bool read_input(struct input *input, struct profile *profile, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(importers); i++) {
        const struct importer *importer = &importers[i];
        if (!importer->matches(input))
            continue;
        if (importer->export_source && enclosure_matches(input))
            return enclosure_read(input, importer->read, importer->export_source, profile, error);
        return importer->read(input, profile, error);
    }
    foreign_describe(input, error);
    input->is_other_data = input_size(input) > 0 && !input->damage.text[0];
    return false;
}

static enum import_result read_unpacked(struct source *source, struct profile *profile, struct error *error) {
    struct input input;
    input_open(&input, source);
    profile_init(profile);
    bool read = read_input(&input, profile, error);
    bool is_other_data = input.is_other_data;
    input_close(&input);
    if (read)
        return IMPORTED;
    profile_free(profile);
    return is_other_data ? IMPORT_OTHER_DATA : IMPORT_FAILED;
}

enum import_result import_try(const char *path, struct profile *profile, struct error *error) {
    struct source_file file;
    struct source source;
    enum import_result result = IMPORT_FAILED;
    if (source_open_file(&source, &file, path, error)) {
        result = unpack_and_read(&source, read_unpacked, profile, error);
        source_close_file(&file);
    }
    if (result == IMPORTED)
        return result;
    /* Callers may free it whatever the result. */
    *profile = (struct profile){0};
    error_set(error, "%s: %s", text_is(path, "-") ? "standard input" : path, error->text);
    return result;
}

bool import_file(const char *path, struct profile *profile, struct error *error) {
    return import_try(path, profile, error) == IMPORTED;
}
