/* The families of matrix shapes that torchao's benchmark files name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

#define SHAPE_FAMILIES "pow2, pow2_extended, small_sweep, sweep or llama"
/* Stands for the family's own default. */
#define USUAL_POWER UINT64_MAX
enum { MOST_POWER = 32 };

struct shape {
    uint64_t m, k, n;
};

struct shapes {
    struct shape *items;
    size_t count, capacity;
};

/* Adds a family's shapes, from 2 to the first power up to 2 to the second. False if there is no such family. */
bool shapes_add_family(struct shapes *shapes, const char *name, uint64_t least_power, uint64_t most_power);
