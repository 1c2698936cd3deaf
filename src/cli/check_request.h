/* What `memprof check` is asked: its flags as they were typed, and the limits that they come to. */
#pragma once

#include "cli/inputs.h"
#include "report/checks.h"

struct check_request {
    struct loaded rules; /* only its patterns are used */
    const char *typed[LIMIT_KINDS], *baseline_path, *device, *json, *allow_partial;
    struct words named[LIMIT_KINDS];

    VEC(struct limit) limits;
    struct footprint baseline;
    struct intern_table store; /* holds the baseline */
    struct arena arena;
};

/* Reads the baseline, and fills in the limits. Call check_request_free whatever it gives. */
bool check_request_read(struct check_request *request, struct error *error);
void check_request_free(struct check_request *request);
