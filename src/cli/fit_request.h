/* What `memprof fit` is asked: its flags as they were typed, and what they come to. */
#pragma once

#include "analysis/fit/forecast.h"
#include "cli/tryouts.h"
#include "render/charts/curve.h"

struct fit_flags {
    const char *at, *capacity, *tried, *verify, *steps, *by, *top, *device, *output, *json;
};

struct fit_source {
    uint64_t value;
    const char *path; /* NULL for a run that is still to be made */
};

struct fit_request {
    struct fit_flags typed;
    struct loaded rules; /* only its patterns are used */
    struct tryouts tryouts;
    VEC(struct fit_source) sources; /* by value */
    struct forecast_question question;
    enum picture_format format;
    uint64_t most_parts;
};

/* The values of --by. */
const char *fit_grouping_choice(size_t index);

/* Checks the flags and the operands, and fills in the rest. The caller frees `sources` whatever it gives. */
bool fit_request_read(struct fit_request *request, struct words operands, struct error *error);
