/* Holds the files that `memprof check` was given to its limits, on all cores. */
#pragma once

#include "cli/check_request.h"

/* Prints each file's results, or adds them to the list `results` if JSON was asked for. `verdict` is the worst one. */
bool check_files(const struct check_request *request, struct inputs *inputs, json_t *results,
                 enum limit_verdict *verdict, struct error *error);
