/* A stack's frames, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analysis/naming/frames.h"
#include "base/terminal.h"

enum stack_detail {
    STACK_HIDDEN,
    STACK_IN_PYTHON, /* no native frames, unless the stack has none of Python's or they are the user's own */
    STACK_IN_FULL,
};

/* A line for each frame, innermost first. */
void stack_print(struct terminal *terminal, const struct profile *profile, stack_id id, enum stack_detail detail,
                 int indent);
json_t *frame_json(const struct profile *profile, frame_id id);
