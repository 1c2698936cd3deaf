/* The history of one run, with a law for each of its blocks, so that it can be played at any value. */
#pragma once

#include "analysis/fit/growth.h"

struct fit_model {
    const struct fit_run *run; /* whose history it plays: the largest that is whole */
    struct pairing pairings[FIT_MOST_RUNS];
    size_t pairing_count;
    struct growths growths;
    struct rewrite rewrite;
    double *sizes; /* room for one size of each growth */
    struct arena arena;
};

/* There are at least two runs, in the order of their values. */
void fit_model_init(struct fit_model *model, const struct fit_run *runs, size_t count);
void fit_model_free(struct fit_model *model);

static inline const struct growth *fit_model_growth(const struct fit_model *model, size_t request) {
    return &model->growths.items[model->growths.of_request[request]];
}

/* The most bytes that the program asks to hold at once, which no allocator can go below. */
struct fit_peak {
    double bytes;
    size_t moves; /* of the run, that lead to it */
};

struct fit_peak fit_model_peak(struct fit_model *model, uint64_t value);
/* The same, with each block that has this doubt at the greater, or else the lesser, of its two laws. */
struct fit_peak fit_model_extreme(struct fit_model *model, uint64_t value, enum doubt doubt, bool is_greater);

/* Through the allocator model. See rewrite_play. */
struct replay fit_model_play(struct fit_model *model, uint64_t value, const struct allocator_settings *settings,
                             uint64_t capacity_bytes);

/* For each of the run's requests, whether its block is live after so many moves. The caller frees it. */
bool *fit_live_after(const struct fit_run *run, size_t moves);
