/* Lines up two series of requests, as diff lines up two texts. */
#pragma once

#include "analysis/fit/law.h"
#include "analysis/fit/run.h"

#define NO_PARTNER UINT32_MAX

/* How the sizes of our run would become those of the other. */
struct scaling {
    double factors[LAW_TERMS]; /* for each power of the parameter */
    bool are_rounded;
};

/* The lowest power that turns our size into theirs, or -1. */
int scaling_power(const struct scaling *scaling, uint64_t our_bytes, uint64_t their_bytes);

/* Sets `partners[i]`, for each of our requests, to the same request in their history or to NO_PARTNER. Older blocks get
 * none. It takes time in proportion to the requests, however much the runs differ. */
void align_histories(const struct fit_run *ours, const struct fit_run *theirs, const struct scaling *scaling,
                     uint32_t *partners);
