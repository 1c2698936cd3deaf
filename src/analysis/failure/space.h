/* How much a process could have had when its allocation failed, and who had the rest of the device. */
#pragma once

#include "analysis/failure/scene.h"
#include "base/numbers.h"

/* More than a context and its loaded code usually take. */
#define USUAL_OVERHEAD_BYTES (768 * MIB)

struct failure_space {
    uint64_t total_bytes;   /* of the device; 0 if unknown */
    uint64_t offered_bytes; /* what the process had reserved, and what the driver would still have given it */
    uint64_t usable_bytes;  /* the same, but within the limit on the process if it has one */
    double memory_fraction; /* that limit, if it was recorded; else 0 */
    bool device_had_room;   /* for the request as it was */
    bool is_limited;        /* a limit on the process, recorded or not, is what refused it */
    uint64_t idle_bytes, largest_hole_bytes;
    bool layout_is_sampled;   /* some of the idle bytes are in a pool that tells only its size */
    uint64_t others_bytes;    /* held by other processes and the driver */
    uint64_t bypassing_bytes; /* taken by this process outside the framework's allocator */
};

struct failure_space space_at_failure(const struct failure_scene *scene);
/* Whether the request would have succeeded with expandable segments. False if they were on, or the pool has none. */
bool space_gains_from_expandable_segments(const struct failure_scene *scene, const struct failure_space *space);
