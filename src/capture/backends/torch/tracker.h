/* The GPU allocator's own events. They add to the reports that tensors.c gets, and each is checked against the other.
 */
#pragma once

#include "capture/backends/torch/pool_names.h"

/* What the reports alone cannot tell. */
enum { UNKNOWN_FROM_REPORTS = UNKNOWN_ASKED_SIZES | UNKNOWN_STREAMS | UNKNOWN_POOLS | UNKNOWN_COMPLETED_FREES };

/* Starts to listen, once, as soon as the allocator has started. The caller must hold none of the allocator's locks. */
void tracker_attach(void);
/* If so, the pool's segments are not the driver's back end's to record. */
bool tracker_is_attached(void);

/* The next three are for the allocator's reports, which come under its lock. They add what the events have told. */
void tracker_complete_alloc(struct allocation *tensor, uint64_t reserved_bytes);
void tracker_complete_free(struct allocation *tensor, uint64_t reserved_bytes);
void tracker_complete_failure(struct failed_allocation *failure);
/* Once it is attached: what the events do not tell of this device (enum device_unknown). */
unsigned tracker_unknown(struct device_key device);
/* Warns of why they tell nothing, if that is so. */
void tracker_warn(void);

/* ---- For a job that was running before the hooks came ---- */

/* While the recorder is idle: listens, if the allocator has started, and keeps back the events about segments. */
void tracker_wake(void);
/* This thread is about to take a snapshot of the allocator, whose segments it then hands over. */
void tracker_list_begins(void);
void tracker_add_earlier_segment(const struct trace_entry *segment);
/* Follows the events that were kept back. With no whole list, only the allocator's total is recorded. It does nothing
 * the second time. */
void tracker_list_ends(bool is_whole);
/* Whether the allocator has started, as far as is known. */
bool tracker_has_started(void);

void tracker_forked(void);
