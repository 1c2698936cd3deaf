/* The pools that the program declares: which of their segments an address lies in. */
#pragma once

#include "capture/recorder/tables/devices.h"

struct pool_segment {
    uint64_t address, size_bytes;
    struct tracked_device *device; /* NULL if there is no such segment */
    spool_ref pool;
};

void pools_declare(struct store *store, const struct pool_segment *segment);
void pools_remove(const struct pool_segment *segment);

struct pool_segment pools_segment_holding(const struct allocation *block);
struct pool_segment pools_segment_starting_at(struct tracked_device *device, uint64_t address);
/* Whether the address lies in a segment that a driver gave to a growing pool. */
bool pools_came_from_driver(uint64_t address);

/* A segment that is removed takes its blocks along, so their addresses are kept in order. */
void pools_add_block(struct store *store, const struct pool_segment *segment, uint64_t address);
void pools_remove_block(const struct pool_segment *segment, uint64_t address);
/* Removes one of the segment's blocks and gives its address. False if none is left. */
bool pools_take_block(const struct pool_segment *segment, uint64_t *address);
void pools_reset(void);
