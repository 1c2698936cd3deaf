/* A device at its last failed allocation: what was live, and which steps had begun. The other files of this folder each
 * answer one question about it. */
#pragma once

#include "analysis/usage/tensors.h"
#include "profile/layout.h"

/* A line is a stack without its plumbing. A failed request has other frames inside the allocator than one that
 * succeeds, and the interpreter's frames change as it warms up, but their line is the same. */
typedef uint32_t line_id;

struct failure_scene {
    const struct subject *subject;
    const struct failure *failure;
    struct layout layout;
    struct live_tensors live; /* the oldest first */
    line_id *line_of_stack;
    size_t line_count;
    VEC(struct step_start) steps; /* the last is the one that failed; empty if steps cannot be told */
    size_t finished_steps;        /* those before it in which nothing failed */
    enum job_phase phase;
};

/* It must be freed with scene_free. */
struct failure_scene scene_of_last_failure(const struct subject *subject);
void scene_free(struct failure_scene *scene);

/* When the step that failed began. There must be steps. */
static inline int64_t scene_step_start(const struct failure_scene *scene) {
    return vec_last(&scene->steps)->time_ns;
}

/* The start of the phase that the job was in, or NULL if that was not recorded. */
const struct phase_start *scene_recorded_pass(const struct failure_scene *scene);
/* The level of live bytes after the device's first `event_count` events. */
uint64_t scene_level_after(const struct failure_scene *scene, size_t event_count);
/* The most that is known to have been live before a time. */
uint64_t scene_highest_before(const struct failure_scene *scene, int64_t time_ns);
