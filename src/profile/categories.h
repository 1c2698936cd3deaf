/* What a block of a training program can be for. People see these as its role. */
#pragma once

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
