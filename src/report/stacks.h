/* A stack's frames, as text and as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/naming/frames.h"

/* A line for each frame, innermost first. */
void stack_print(FILE *stream, const struct profile *profile, stack_id id, int indent);
json_t *frame_json(const struct profile *profile, frame_id id);
