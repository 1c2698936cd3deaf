/* What the files on a command line are: one run, or the processes of a job. Each is read once. */
#pragma once

#include "analysis/naming/sites.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/words.h"

enum input_shape {
    ONE_FILE,
    SNAPSHOT_AND_TRACE, /* of one process */
    MANY_PROCESSES,
};

struct input_file {
    const char *path;
    bool is_from_folder;
    struct profile *read_ahead; /* or NULL */
};

struct inputs {
    enum input_shape shape;
    VEC(struct input_file) files;
    struct arena arena;
};

/* A profile and its sites, as the command line asks for them. */
struct loaded {
    struct words own, skip; /* they outlast loaded_free, so that the next file can be loaded in its place */
    struct profile profile;
    struct sites sites;
    struct arena arena; /* for what is worked out from them */
};

#define SITE_FLAGS(loaded)                                                                                             \
    {.name = "own",                                                                                                    \
     .value_name = "PATTERN",                                                                                          \
     .help = "treat frames whose file, library or function matches as your own code",                                  \
     .values = &(loaded)->own},                                                                                        \
    {                                                                                                                  \
        .name = "skip", .value_name = "PATTERN",                                                                       \
        .help = "treat frames that match as a library's, so that their callers are named", .values = &(loaded)->skip   \
    }

/* Replaces each folder by its files. Call inputs_free whatever it gives. */
bool inputs_list(struct inputs *inputs, const struct words *typed, struct error *error);
/* The same, and it sets the shape. Only their contents tell whether two files are a pair, so those are read here. */
bool inputs_classify(struct inputs *inputs, const struct words *typed, struct error *error);
void inputs_free(struct inputs *inputs);

/* For any shape but MANY_PROCESSES. */
bool inputs_load_run(struct inputs *inputs, struct loaded *loaded, struct error *error);

/* A folder may hold other things than recordings. Such a file is left out, with a message. */
enum load_result { LOAD_FAILED, LOAD_LEFT_OUT, LOAD_DONE };
enum load_result inputs_load_file(struct input_file *file, struct loaded *loaded, struct error *error);

/* Runs a job whose items are these files, on all cores. Its title, count and sizes are filled in here. */
bool inputs_work_on(const struct input_file *files, size_t count, struct parallel_job job, struct error *error);

/* Loads the files on all cores, with the patterns of `rules`, and hands each to `take` in their order. That must free
 * what it is given. */
typedef bool loaded_taker(void *context, size_t index, struct loaded *loaded, struct error *error);
bool load_each(const struct words *paths, const struct loaded *rules, loaded_taker *take, void *context,
               struct error *error);

/* For the commands that take one run only: a file, or a snapshot and a trace. */
bool load_run(struct loaded *loaded, const struct words *paths, struct error *error);
bool load_path(struct loaded *loaded, const char *path, struct error *error);
/* An empty one with the patterns of `rules`. */
struct loaded loaded_like(const struct loaded *rules);
/* For a profile that came from no file. */
void loaded_name_sites(struct loaded *loaded);
void loaded_free(struct loaded *loaded);
/* A path as valid text, for JSON and pages. It lives until loaded_free. */
const char *loaded_printable(struct loaded *loaded, const char *path);
