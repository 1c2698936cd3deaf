/* The second part of a process's data: what the analyses make of its devices. It has each block's role, module and
 * holder, the colourings, the steps, the folds and the curves that remedies would give. */
#pragma once

#include "render/page/device.h"

/* A sketch has a thinned timeline in place of the blocks' facts. Adds the part to `out`. */
void facts_pack(const struct page_device *devices, size_t count, bool is_sketch, struct buffer *out);
