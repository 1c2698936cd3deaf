/* The largest tensor of each role in a run, by which two ranks' inputs and activations can be compared. */
#pragma once

#include "analysis/usage/tensors.h"

/* Its texts are NULL if the run had no tensor of that role whose shape is known. */
struct largest_tensor {
    const char *shape, *type;
    uint64_t bytes;
};

/* Looks at the whole history, since two ranks may peak in different phases. The texts are the profile's. */
void shapes_find_largest(const struct subject *subject, struct largest_tensor of_category[CATEGORIES]);

/* How two shapes with the same number of dimensions differ. */
struct shape_change {
    size_t dimensions, changed_dimensions; /* 0 and 0 if they cannot be compared */
    size_t first_changed;                  /* from 0 */
    uint64_t before, after;                /* of that dimension */
};

struct shape_change shapes_compare(const struct largest_tensor *before, const struct largest_tensor *after);
