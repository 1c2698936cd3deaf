/* Reads any file that memprof knows into a profile. The format is told by content, never by name.
 * The file may be compressed or in an archive, and the path `-` is standard input. */
#pragma once

#include "base/error.h"
#include "format/request.h"
#include "profile/profile.h"

/* On failure the error names the file and the cause, and there is no profile to free. */
bool import_file(const char *path, struct profile *profile, struct error *error);

/* The same, but it tells a file that is something else, such as a checkpoint, from a recording that is damaged. */
enum import_result {
    IMPORTED,
    IMPORT_FAILED,
    IMPORT_OTHER_DATA,
    IMPORT_SEVERAL, /* an archive of more than one recording */
};
enum import_result import_try(const char *path, struct profile *profile, struct error *error);

/* Adds a trace's activity to a snapshot of the same run, or a warning that says why it cannot be. */
void import_merge(struct profile *memory, const struct profile *trace);

#define WHOLE_RUN ((struct pause){0, INT64_MAX})

/* Keeps of the timeline what `request` asks for, inside `window`, and warns of switches that had no effect. */
void import_narrow(struct profile *profile, const struct trace_request *request, struct pause window);

/* Whether it ends as the files of some format usually do, when they are not packed. */
bool import_name_is_usual(const char *name);
