/* Keeps, for each kind of wait, what a device's peak would have been without the blocks that wait. */
#pragma once

#include "capture/recorder/tables/device.h"
#include "capture/recorder/tables/store.h"

/* `block` is in the live table. Each does nothing if the block already is as it would leave it. */
void waits_begin(struct store *store, struct tracked_device *device, struct spool_entry *block, enum wait_kind kind);
void waits_end(struct store *store, struct tracked_device *device, struct spool_entry *block);
/* A block that waits for a stream has left the live table, so it goes by the size that was asked for. */
void waits_begin_for_stream(struct store *store, struct tracked_device *device, const struct spool_entry *block);
void waits_end_for_stream(struct store *store, struct tracked_device *device, uint64_t asked_bytes);

/* These three are for a device with `has_waits`. */
void waits_follow_allocation(struct store *store, const struct tracked_device *device);
void waits_note_failure(struct store *store, const struct tracked_device *device);
void waits_reset_peak(struct store *store, const struct tracked_device *device);
