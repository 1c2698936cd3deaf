/* The peak as one bar, in the colours of its roles, against the capacity. */
#pragma once

#include <jansson.h>

#include "render/page/device.h"

/* Puts in `row` the values for the bar in page.html. */
void peak_bar_fill(json_t *row, const struct page_device *device, struct arena *arena);
