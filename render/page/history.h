/* The first part of a process's data: stacks, events, blocks, segments and spans. It takes nothing from the analyses,
 * so it can be packed while they run. */
#pragma once

#include "render/render.h"

/* `views` are one process's devices. A sketch has only their figures. Adds the part to `out`. */
void history_pack(const struct view *views, size_t count, bool is_sketch, struct buffer *out);
