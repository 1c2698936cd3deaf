/* The rows of steps and of phases, beneath the timeline. */
#pragma once

#include "analysis/usage/marks.h"
#include "render/charts/axes.h"

double marks_height(const struct marks *marks);
/* From the top of `plot` down. */
void marks_draw(const struct marks *marks, const struct plot *plot);

/* What the two rows are called, which says how far they can be trusted. */
const char *marks_steps_title(const struct marks *marks);
const char *marks_phases_title(const struct marks *marks);
