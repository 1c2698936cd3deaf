/* A device's first screen: the cause, the peak against the capacity, the largest tensors and the remedies. It is plain
 * markup, and needs no script. */
#pragma once

#include <jansson.h>

#include "render/page/device.h"

/* Puts in `row` the values for an answer in page.html. `outlier` says why this process stands apart from the others of
 * its job, or is NULL. */
void answer_fill(json_t *row, const struct page_device *device, const struct worded_finding *outlier,
                 struct arena *arena);
/* One finding, as page.html lists those that are folded away. */
void answer_add_finding(json_t *rows, const struct worded_finding *finding);
