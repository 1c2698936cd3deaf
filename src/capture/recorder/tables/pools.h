/* The pools that the program declares: which of their segments an address lies in. */
#pragma once

#include "capture/recorder/tables/devices.h"

/* A pointer to one lasts until the next segment is declared or removed. */
struct pool_segment {
    uint64_t address, size_bytes;
    uint64_t blocks; /* at least as many as are live in it; the caller keeps the count */
    struct tracked_device *device;
    int32_t space; /* which address space it lies in */
    spool_ref pool;
};

void pools_declare(struct store *store, struct tracked_device *device, const struct allocation *segment,
                   spool_ref pool);
void pools_remove(struct pool_segment *segment);

/* Both give NULL if there is none. */
struct pool_segment *pools_segment_holding(const struct allocation *block);
struct pool_segment *pools_segment_starting_at(const struct tracked_device *device, uint64_t address);
/* Whether the address lies in a segment that a driver gave to a growing pool. */
bool pools_came_from_driver(uint64_t address);
void pools_reset(void);
