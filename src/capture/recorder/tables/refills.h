/* Counts how often a pool gives segments back and then takes new ones, for the whole run. A refill is a segment that is
 * taken after one or more were given back, and it counts against the stack that gave back the last of those. */
#pragma once

#include "capture/recorder/tables/device.h"
#include "capture/recorder/tables/transaction.h"

/* `event` is that of the giving back, with its stack. */
void refills_segment_given_back(struct store *store, struct tracked_device *device, const struct spool_entry *event);
void refills_segment_taken(struct store *store, struct tracked_device *device);
