/* Memory that grows as a loop goes round: one cause, at however many sites. */
#pragma once

#include "analysis/leaks/piles.h"

struct leak_facts {
    struct piles piles;  /* the largest first; they live as long as the subject's arena */
    const char *holder;  /* NULL if no walk found it */
    bool is_of_graphs;   /* most of it is what autograd saved */
    uint64_t rate_bytes; /* for each step of the first pile */
    uint64_t first_bytes, last_bytes;
    bool knows_time_left;
    uint64_t steps_left; /* until this alone fills the device */
};

static inline bool leak_is_at(const struct leak_facts *leak, site_id site) {
    vec_each (pile, &leak->piles)
        if (pile->site == site)
            return true;
    return false;
}
