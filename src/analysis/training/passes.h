/* A job's steps, from the phases that were recorded. docs/tensors.md gives the rules. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

/* Between phases there is no name. */
extern const char *const job_phase_names[JOB_PHASES];

/* When each step starts. They live as long as the arena. */
struct recorded_steps {
    struct step_start {
        int64_t time_ns;
        bool has_backward;
        bool decodes; /* the next token of a sequence that an earlier step began */
    } * items;
    size_t count;
};

struct recorded_steps passes_find_steps(const struct profile *profile, struct arena *arena);

struct job_position {
    enum job_phase phase;
    size_t step; /* from 1; 0 before the first, or if earlier steps were not kept */
};

struct job_position passes_position_at(const struct profile *profile, const struct recorded_steps *steps,
                                       int64_t time_ns);
