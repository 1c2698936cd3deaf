/* Where a program's main loop comes round again. */
#pragma once

#include "analysis/subject.h"

enum { LEAST_STEPS = 5 };

/* The moment at which each step starts. Empty if there are fewer than LEAST_STEPS. They live as long as the
 * subject's arena. */
struct step_starts {
    size_t *items;
    size_t count, capacity;
};

/* From recorded phases or ranges; or else from a framework's backward passes; or else from a stack that recurs. */
struct step_starts steps_find(const struct subject *subject);
