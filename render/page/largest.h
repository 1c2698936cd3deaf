/* The first screen's three largest tensors. A file that lacks those gives its largest blocks, or else its sites. */
#pragma once

#include <jansson.h>

#include "render/page/device.h"

/* Puts in `row` the values for that card in page.html. */
void largest_fill(json_t *row, const struct page_device *device, struct arena *arena);
