#include "import/import.h"

#include "import/readers.h"

static const struct importer {
    bool (*matches)(const struct input *input);
    bool (*read)(struct input *input, struct profile *profile, struct error *error);
} importers[] = {
    {snapshot_matches, snapshot_read},           {spool_matches, spool_read}, {pickle_matches, pickle_read},
    {json_snapshot_matches, json_snapshot_read}, {trace_matches, trace_read},
};

static bool read_input(struct input *input, struct profile *profile, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(importers); i++)
        if (importers[i].matches(input))
            return importers[i].read(input, profile, error);
    foreign_describe(input, error);
    return false;
}

bool import_file(const char *path, struct profile *profile, struct error *error) {
    struct input input;
    if (!input_open(&input, path, error))
        return fail(error, "%s: %s", path, error->text);
    profile_init(profile);
    bool read = read_input(&input, profile, error);
    if (input.expands_too_far)
        read =
            fail(error,
                 "is a gzip file that expands over 500 times, which is past the limit; if it is real, gunzip it first");
    input_close(&input);
    if (read)
        return true;
    profile_free(profile);
    return fail(error, "%s: %s", path, error->text);
}
