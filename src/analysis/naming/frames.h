/* Whose code a frame is once the user has had their say, and what to call it. */
#pragma once

#include "frameworks/recognize.h"

/* The user's corrections: shell patterns, found anywhere in a frame's file, module or function. Lists end with NULL. */
struct frame_rules {
    const char *const *own, *const *skip;
};

/* `rules` may be NULL. */
enum frame_role frame_role(const struct profile *profile, const struct frame *frame, const struct frame_rules *rules);

/* "train.py:88 step" */
const char *frame_label(const struct profile *profile, const struct frame *frame, struct arena *arena);
