/* Where a program's main loop comes round again. */
#pragma once

#include "analysis/findings/findings.h"

enum { LEAST_STEPS = 5 };

/* The moment at which each step starts. Empty if there are fewer than LEAST_STEPS. The caller frees them. */
struct step_starts {
    size_t *items;
    size_t count, capacity;
};

/* From ranges; or else from PyTorch's backward passes; or else from a stack that recurs. */
struct step_starts steps_find(struct subject subject);
