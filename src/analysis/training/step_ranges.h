/* Which of a program's ranges are its steps. */
#pragma once

#include "analysis/training/steps.h"

/* What memprof.step() and torch.profiler's schedule call theirs. The program's own word beats what its phases show. */
bool ranges_are_named_step(const struct profile *profile);

struct step_ranges {
    struct pause *items; /* by start */
    size_t count, capacity;
    uint64_t dropped;
};

/* Empty if no range recurs as a step does. The caller frees it. */
struct step_ranges ranges_that_are_steps(const struct subject *subject);
