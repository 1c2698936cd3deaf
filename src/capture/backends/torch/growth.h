/* Tells, from what is live at the end of each step, when to find out who holds it. A loop's memory is usually gone by
 * the script's end, since the function that has the loop has returned. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/walk.h"

enum { GROWTH_SCALES = 4 };

struct growth_level {
    uint64_t bytes, blocks;
};

/* A zeroed one has seen no step. */
struct growth {
    uint64_t steps, walks, walked_bytes;
    bool has_walked_growth;
    /* The highest level in both bytes and blocks, and how often it has been beaten. */
    struct growth_level record;
    uint64_t records, settled_bytes;
    /* The lowest level in each stretch of 1, 8, 64 and 512 steps, which batches of varying size do not move. */
    struct growth_scale {
        struct growth_level floor, floor_before;
        uint64_t start_bytes; /* of the present run of rises */
        unsigned rises, rises_in_blocks;
    } scales[GROWTH_SCALES];
};

/* Whether to walk now, and as which moment. */
bool growth_step_ended(struct growth *growth, struct growth_level level, enum walk_moment *moment);
