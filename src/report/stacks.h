/* A stack's frames, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analysis/naming/sites.h"
#include "base/terminal.h"

enum stack_detail {
    STACK_HIDDEN,
    STACK_OF_PROGRAM, /* without the native frames of drivers, runtimes and interpreters */
    STACK_IN_FULL,
};

/* A line for each frame, innermost first. */
void stack_print(struct terminal *terminal, const struct profile *profile, const struct sites *sites, stack_id id,
                 enum stack_detail detail, int indent);
json_t *frame_json(const struct profile *profile, frame_id id);
