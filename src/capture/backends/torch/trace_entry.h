/* The start of c10's TraceEntry, in which the GPU allocator tells what it has just done. A test holds this to the
 * header of each release of PyTorch that is installed for the tests. */
#pragma once

#include <stdint.h>

/* Releases add actions at the end. */
enum trace_action {
    ACTION_ALLOC,
    ACTION_FREE_REQUESTED,
    ACTION_FREE_COMPLETED,
    ACTION_SEGMENT_ALLOC,
    ACTION_SEGMENT_FREE,
    ACTION_SEGMENT_MAP,
    ACTION_SEGMENT_UNMAP,
    ACTION_SNAPSHOT,
    ACTION_OOM,
};

/* Zeros for the default pool. */
struct trace_pool_id {
    uint64_t of_graph, of_program;
};

struct trace_entry {
    int32_t action;
    int8_t device;
    uint64_t address; /* of ACTION_OOM: the device's free bytes */
    void *context[2];
    uint64_t stream;
    uint64_t size_bytes;       /* of a block: as it was asked for */
    struct trace_pool_id pool; /* older releases lack it */
};
