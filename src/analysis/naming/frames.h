/* Whose code a frame is, and what to call it. */
#pragma once

#include "profile/profile.h"

/* From the least to the most worth showing. */
enum frame_role {
    ROLE_PLUMBING,  /* the runtime, the interpreter, a dispatcher, generated code */
    ROLE_FRAMEWORK, /* PyTorch's own layers and optimizers */
    ROLE_LIBRARY,
    ROLE_OWN,
};

/* The user's corrections: shell patterns, found anywhere in a frame's file, module or function. Lists end with NULL. */
struct frame_rules {
    const char *const *own, *const *skip;
};

enum frame_role frame_role(const struct profile *profile, const struct frame *frame, const struct frame_rules *rules);

/* A function's name without its return type, template arguments and parameters. */
const char *frame_short_name(const char *name, struct arena *arena);
/* "train.py:88 step" */
const char *frame_label(const struct profile *profile, const struct frame *frame, struct arena *arena);

/* The autograd node that this frame runs, such as "MmBackward0", or NULL. */
const char *frame_autograd_node(const struct profile *profile, const struct frame *frame, struct arena *arena);
/* The PyTorch operator that this frame runs, such as "aten::addmm", or NULL. */
const char *frame_operator(const struct profile *profile, const struct frame *frame, struct arena *arena);
