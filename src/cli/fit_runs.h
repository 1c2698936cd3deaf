/* The runs that `memprof fit` predicts from, whether it reads them or makes them. */
#pragma once

#include "analysis/fit/proof.h"
#include "cli/fit_request.h"

struct fit_runs {
    struct fit_request *request;
    struct loaded items[FIT_MOST_RUNS + 1]; /* the last is for --verify */
    size_t count;
};

/* Adds the value of each to the request's question. Call fit_runs_free whatever it gives. */
bool fit_runs_take(struct fit_runs *runs, struct error *error);
/* Makes one more run, at the answer. That is the largest value, unless only --at was asked for. */
bool fit_runs_verify(struct fit_runs *runs, const struct forecast *forecast, struct proof *proof, struct error *error);
void fit_runs_free(struct fit_runs *runs);
