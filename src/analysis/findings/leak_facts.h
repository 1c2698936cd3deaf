/* Memory that grows as a loop goes round: one cause, at however many sites. */
#pragma once

#include "analysis/leaks/piles.h"

struct leak_share {
    const char *holder;
    uint64_t bytes; /* of the leak's last_bytes */
};

struct leak_shares {
    struct leak_share *items;
    size_t count;
};

struct leak_facts {
    struct piles piles;        /* the largest first; they live as long as the subject's arena */
    const char *holder;        /* NULL if no walk found it */
    struct leak_shares shares; /* of each holder that keeps a real part, the largest first */
    bool is_of_graphs;         /* most of it is what autograd saved */
    uint64_t rate_bytes;       /* for each step of the first pile */
    uint64_t first_bytes, last_bytes;
    bool knows_time_left;
    uint64_t steps_left; /* until this alone fills the device */
};

/* The holder; or if there are several, as in "a (251 MiB) and b (116 MiB)". NULL if no walk found one. */
const char *leak_name_holders(const struct leak_facts *leak, struct arena *arena);

/* A tensor that keeps growing leaves its old segments behind. Where those dwarf it, they are a trouble of their own,
 * which has a remedy even if the growth is meant. */
static inline bool cache_dwarfs_leak(uint64_t unused_bytes, uint64_t leaked_bytes) {
    return unused_bytes / 16 >= leaked_bytes;
}

static inline bool leak_is_at(const struct leak_facts *leak, site_id site) {
    vec_each (pile, &leak->piles)
        if (pile->site == site)
            return true;
    return false;
}
