/* Memory that the program reports itself, through the public API. That of the runtimes comes through recorder.h. */
#pragma once

#include "capture/recorder/recorder.h"

/* A block of the declared pool that it lies in, on that pool's device; else plain memory. Sets its role to say which.
 */
void recorder_track_alloc(struct allocation *block);
void recorder_track_free(const struct allocation *block);
void recorder_track_segment(const struct allocation *segment);
/* False if no block starts at this address. */
bool recorder_name_block(uint64_t address, const char *name);

/* Between these two, what the driver gives this thread becomes a segment of `pool`. */
void recorder_grow_begin(const char *pool);
/* Gives the address of the last such segment, or 0. */
uint64_t recorder_grow_end(void);
