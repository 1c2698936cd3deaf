/* The segments that a framework reports itself, and the parts of them that were unmapped without its knowledge.
 * A `range` gives an address and a size, and may be a part of a segment or span several. */
#pragma once

#include "capture/recorder/tables/devices.h"

void reported_add(struct transaction *transaction, struct tracked_device *device, const struct allocation *segment);
/* `receipt` may be NULL. It is that of the last segment that went whole. */
void reported_remove(struct transaction *transaction, struct tracked_device *device, const struct allocation *range,
                     struct free_receipt *receipt);

void reported_unmap(struct store *store, struct tracked_device *device, const struct allocation *range);
/* False if no part of the range was unmapped. */
bool reported_remap(struct store *store, struct tracked_device *device, const struct allocation *range);
