/* Runs all the benchmarks of a plan, and gathers their results. */
#pragma once

#include "bench/plan.h"

struct suite_result {
    const char *table;    /* for the terminal; NULL if nothing was run */
    const char *csv_path; /* results.csv in the plan's folder */
    bool all_ran;         /* none failed, and not all were left out */
};

/* The CSV file is saved after each benchmark, so that an interrupted suite keeps what it has. False if that file
 * cannot be written. The result's texts live as long as the plan. `python` is for the built-in models, and may be NULL.
 */
bool suite_run(struct bench_plan *plan, const char *python, struct suite_result *suite, struct error *error);
