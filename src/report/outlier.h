/* Says why one rank's peak is above the others'. */
#pragma once

#include "analysis/compare/footprint.h"
#include "report/worded_finding.h"

struct named_footprint {
    const char *name; /* such as "rank 1" */
    const struct footprint *footprint;
};

/* Its texts live as long as the arena and the footprints both do. */
struct worded_finding word_outlier(struct named_footprint highest, struct named_footprint typical, struct arena *arena);
