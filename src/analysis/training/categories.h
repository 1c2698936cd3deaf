/* What each of a training program's blocks is for, inferred from stacks, lifetimes and sizes. See docs/numbers.md. */
#pragma once

#include "analysis/subject.h"

enum category {
    CATEGORY_UNKNOWN,
    CATEGORY_PARAMETERS,
    CATEGORY_OPTIMIZER_STATE,
    CATEGORY_GRADIENTS,
    CATEGORY_ACTIVATIONS,
    CATEGORY_TEMPORARIES,
    CATEGORY_OUTSIDE,
    /* Of these, only the last two are ever inferred. */
    CATEGORY_BUFFERS,
    CATEGORY_INPUTS,
    CATEGORY_AUTOCAST,
    CATEGORY_KV_CACHE,
    CATEGORY_COMMUNICATION,
    CATEGORY_WORKSPACES,
    CATEGORIES
};
extern const char *const category_names[CATEGORIES];

/* One enum category for each of the device's blocks. The subject must have training frames. */
const uint8_t *categories_infer(const struct subject *subject);
