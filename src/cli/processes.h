/* Reads the files of several processes on all cores, and keeps only what compares them. */
#pragma once

#include "analysis/compare/diff.h"
#include "cli/inputs.h"
#include "report/job.h"

struct job_inputs {
    struct job_report report;
    VEC(const char *) paths; /* of the report's files */
};

/* `rules` gives the patterns for sites. `device` may be NULL, for each process's fullest. Call job_inputs_free whatever
 * it gives. */
bool job_inputs_read(struct job_inputs *job, struct inputs *inputs, const struct loaded *rules, const char *device,
                     struct error *error);
void job_inputs_free(struct job_inputs *job);

/* Fills one of `footprints` for each path: of the device that is named, or else of all, the fullest first. They live as
 * long as `store`. */
bool load_footprints(const struct loaded *rules, const struct words *paths, const char *device,
                     struct footprints *footprints, struct intern_table *store, struct error *error);
