/* A run's steps and phases, as stretches of time to mark on its timeline. */
#pragma once

#include "analysis/subject.h"
#include "analysis/usage/window.h"

/* Only those that reach into the window. They live as long as the subject's arena. */
struct marks {
    struct {
        struct window *items;
        size_t count;
    } steps;
    struct {
        struct phase_mark {
            struct window window;
            enum phase phase;
        } * items;
        size_t count;
    } phases;
    size_t first_step; /* the number of the first of those, from 1 */
    bool lacks_steps;  /* earlier ones were not kept, so the numbers are not the job's own */
    bool are_inferred; /* from stacks */
};

struct marks marks_of(const struct subject *subject, struct window window);
