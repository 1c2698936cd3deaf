#include "import/import.h"

#include "format/expansion.h"
#include "import/readers.h"

struct importer {
    bool (*matches)(const struct input *input);
    bool (*read)(struct input *input, struct profile *profile, struct error *error);
};

/* The first that matches is used. */
static const struct importer importers[] = {
    {.matches = snapshot_matches, .read = snapshot_read},
    {.matches = spool_matches, .read = spool_read},
    {.matches = pickle_matches, .read = pickle_read},
    {.matches = json_snapshot_matches, .read = json_snapshot_read},
    {.matches = trace_matches, .read = trace_read},
};

static bool read_input(struct input *input, struct profile *profile, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(importers); i++)
        if (importers[i].matches(input))
            return importers[i].read(input, profile, error);
    foreign_describe(input, error);
    input->is_other_data = input_size(input) > 0;
    return false;
}

enum import_result import_try(const char *path, struct profile *profile, struct error *error) {
    struct input input;
    if (!input_open(&input, path, error)) {
        error_set(error, "%s: %s", path, error->text);
        return IMPORT_FAILED;
    }
    profile_init(profile);
    bool read = read_input(&input, profile, error);
    if (input.expands_too_far) {
        error_set(error,
                  "is a gzip file that expands over %d times, which is past the limit; if it is real, gunzip it first",
                  EXPANSION_LIMIT);
        read = false;
    }
    bool is_other_data = input.is_other_data;
    input_close(&input);
    if (read)
        return IMPORTED;
    profile_free(profile);
    error_set(error, "%s: %s", path, error->text);
    return is_other_data ? IMPORT_OTHER_DATA : IMPORT_FAILED;
}

bool import_file(const char *path, struct profile *profile, struct error *error) {
    return import_try(path, profile, error) == IMPORTED;
}
