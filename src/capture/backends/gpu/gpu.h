/* What CUDA and HIP have in common: the kinds of memory, and when each comes and goes.
 * A vendor's back end describes each call as a gpu_request, and brackets it with gpu_enter and gpu_exit. */
#pragma once

#include <pthread.h>
#include <string.h>

#include "capture/recorder/recorder.h"

enum gpu_action {
    GPU_NOTHING,
    GPU_ALLOC, /* plain, pitched, managed or pinned */
    GPU_FREE,
    GPU_ALLOC_ARRAY, /* `out` gets a handle, not an address */
    GPU_FREE_ARRAY,
    GPU_ALLOC_ASYNC,
    GPU_FREE_ASYNC,
    GPU_CREATE, /* physical memory, to be mapped */
    GPU_RETAIN,
    GPU_RELEASE,
    GPU_MAP,
    GPU_UNMAP,
    GPU_INSTANTIATE,
    GPU_LAUNCH_GRAPH,
    GPU_DESTROY_GRAPH,
    GPU_DESTROY_POOL,
    GPU_SETTLE,      /* pools may have shrunk */
    GPU_NEW_CONTEXT, /* only its failure matters */
    GPU_RESET,
};

enum { GPU_CURRENT_DEVICE = -1, GPU_HOST = -2 };

struct gpu_request {
    enum gpu_action action;
    int device;       /* an index, or one of the two above */
    const void *out;  /* where the call leaves its 64-bit address or handle */
    uint64_t address; /* or handle, for a call that is given one */
    uint64_t size_bytes;
    const size_t *pitch; /* if set, the size is *pitch times `rows` once the call has returned */
    uint64_t rows;
    uint64_t handle; /* of the physical memory to map, or of the graph to instantiate */
    void *stream, *pool;
    bool per_thread_stream, frees_on_launch;
    const char *label;
};

/* What the call left in `out`. */
static inline uint64_t gpu_result(const struct gpu_request *request) {
    uint64_t value;
    memcpy(&value, request->out, sizeof value);
    return value;
}

/* Handles stand in for addresses under this bit, where no pointer can equal them. */
#define GPU_HANDLE_BIT (UINT64_C(1) << 63)

struct gpu_graph_step {
    uint64_t address, size_bytes; /* a size of 0 is a free */
    int device;
};

struct gpu_graph_steps {
    struct gpu_graph_step *items;
    size_t count, capacity;
};

void gpu_add_graph_step(struct gpu_graph_steps *steps, struct gpu_graph_step step);

/* The questions that only the vendor's runtime can answer. They are asked with no lock held. */
struct gpu_vendor {
    enum device_kind kind;
    /* Negative if there is none. Memory with the same `context` dies together. */
    int (*current_device)(uint64_t *context);
    void (*describe)(int device);
    /* Of the current device. */
    bool (*memory_info)(uint64_t *free_bytes, uint64_t *total_bytes);
    /* The same after a failed call, with whatever else is known, as text in `detail`. */
    void (*explain_failure)(struct failed_allocation *failure, char *detail, size_t room);
    bool (*is_capturing)(void *stream);
    uint64_t (*stream_id)(void *stream, bool per_thread);
    /* Fills in the pool and device of stream-ordered memory. */
    void (*locate)(struct gpu_request *request, uint64_t address);
    /* With no pool: the memory that the device keeps for graphs. */
    bool (*pool_bytes)(void *pool, int device, uint64_t *bytes);
    void (*read_graph)(void *graph, struct gpu_graph_steps *steps);
};

/* What is carried from a call's entry to its exit. */
struct gpu_call {
    struct gpu_request request;
    uint64_t start_ns, context;
    struct free_receipt receipt;
    uint64_t owner; /* of the memory being freed, as owned.h gives it */
    void *released; /* the physical memory whose handle is being released */
};

enum gpu_outcome { GPU_SUCCEEDED, GPU_OUT_OF_MEMORY, GPU_FAILED };

void gpu_enter(const struct gpu_vendor *vendor, struct gpu_call *call);
void gpu_exit(const struct gpu_vendor *vendor, struct gpu_call *call, enum gpu_outcome outcome);

/* Frees what a context took with it. Mapped and stream-ordered memory outlives it. */
void gpu_context_destroyed(const struct gpu_vendor *vendor, uint64_t context);
/* Has the vendor describe a device, once. */
void gpu_introduce(const struct gpu_vendor *vendor, int device);
/* For an array, or a pointer to mapped memory: the address that stands for its block. Else 0. */
uint64_t gpu_block_address(uint64_t handle);
/* After a time in which calls were not followed: drops what is known of the program's memory. */
void gpu_forget(void);
void gpu_forked(void);
