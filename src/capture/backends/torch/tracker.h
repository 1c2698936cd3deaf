/* The GPU allocator's own events. They add to the reports that tensors.c gets, and each is checked against the other.
 */
#pragma once

#include "capture/recorder/recorder.h"

#define TORCH_POOL "PyTorch"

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

void tracker_forked(void);
