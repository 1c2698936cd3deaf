/* What a predicted peak is made of, by how it grows and by module or site. */
#pragma once

#include "analysis/fit/model.h"

enum fit_order { ORDER_FIXED, ORDER_LINEAR, ORDER_QUADRATIC, ORDER_HIGHER, FIT_ORDERS };

struct fit_part {
    const char *name;
    uint64_t bytes, by_order[FIT_ORDERS];
};

/* Of the sizes that are asked for, without the allocator's rounding. */
struct fit_parts {
    struct fit_part *items; /* largest first */
    size_t count;
    struct fit_part total;
    bool are_modules;  /* but for the blocks that have none, which go by their sites */
    const char *phase; /* in which the peak comes, or NULL */
};

/* The peak at this value must be below LAW_MOST_BYTES. They live as long as the arena. */
struct fit_parts fit_parts_at(struct fit_model *model, uint64_t value, bool wants_sites, struct arena *arena);
/* Only their total. */
struct fit_part fit_total_at(struct fit_model *model, uint64_t value);
