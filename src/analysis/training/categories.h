/* What each of a PyTorch program's blocks is for, inferred from stacks, lifetimes and sizes. See docs/numbers.md. */
#pragma once

#include "profile/profile.h"

enum category {
    CATEGORY_UNKNOWN,
    CATEGORY_PARAMETERS,
    CATEGORY_OPTIMIZER_STATE,
    CATEGORY_GRADIENTS,
    CATEGORY_ACTIVATIONS,
    CATEGORY_TEMPORARIES,
    CATEGORY_OUTSIDE,
    CATEGORIES
};
extern const char *const category_names[CATEGORIES];

/* One for each of the device's blocks. */
uint8_t *categories_infer(const struct profile *profile, const struct device *device, struct arena *arena);
