/* How far a model's peak at one value can be trusted, and which sites are to blame. */
#pragma once

#include "analysis/fit/model.h"

/* A prediction is meant to be within this share of the truth. */
#define FIT_TOLERANCE 0.01

struct weighed_doubt {
    double share;              /* of the peak, by which it could differ under the blocks' rival laws */
    const char *site;          /* that adds most to that; NULL if the share is 0 */
    struct law_point sizes[2]; /* of its largest such block in two runs; with DOUBT_CROWD, their numbers */
    bool is_in_tuned_library;
};

struct weighed_doubt doubt_weigh(struct fit_model *model, uint64_t value, enum doubt doubt);

/* Where two runs stop doing the same. */
struct parting {
    const char *site; /* whose blocks one run has, and the other lacks or has fewer of; NULL if there are none */
    const struct fit_run *with, *without;
    int64_t time_ns; /* of the first such block; NO_TIME if it is older than the history */
};

/* Of all such sites, the one whose blocks hold the most at once. */
struct parting parting_of(const struct fit_model *model, const struct pairing *pairing);

/* The share of the bytes that the model's run asks for that have a partner in some other run. */
double doubt_paired_share(const struct fit_model *model);
