/* The vocabulary that the recorder and the command share. Snapshots store these numbers: add, never renumber. */
#pragma once

#include <stdint.h>

#include <stdbool.h>

enum device_kind {
    DEVICE_GPU, /* the file does not say whose */
    DEVICE_CUDA,
    DEVICE_HIP,
    DEVICE_OPENCL,
    DEVICE_CUSTOM,
    DEVICE_PINNED,
    DEVICE_CPU,
    DEVICE_XPU,
    DEVICE_KINDS
};

static inline const char *device_kind_name(unsigned kind) {
    static const char *const names[DEVICE_KINDS] = {"gpu", "cuda", "hip", "opencl", "custom", "pinned", "cpu", "xpu"};
    return names[kind < DEVICE_KINDS ? kind : DEVICE_GPU];
}

static inline bool device_kind_is_host(unsigned kind) {
    return kind == DEVICE_CPU || kind == DEVICE_PINNED;
}

/* What a device's source could not tell. */
enum device_unknown {
    UNKNOWN_ASKED_SIZES = 1, /* sizes are those after rounding */
    UNKNOWN_STREAMS = 2,
    UNKNOWN_POOLS = 4,
    UNKNOWN_SEGMENTS = 8,         /* the reserved total is known, but not what makes it up */
    UNKNOWN_COMPLETED_FREES = 16, /* a free is dated when it was asked for */
    UNKNOWN_TIME = 32,
    UNKNOWN_ADDRESSES = 64,        /* they are made up, as for OpenCL buffers */
    UNKNOWN_HISTORY = 128,         /* only the final state is known, so the peak is that state */
    UNKNOWN_BLOCK_COUNT = 256,     /* one block stands for all that the source did not list */
    UNKNOWN_RESERVED = 512,        /* not even the reserved total is known */
    UNKNOWN_COUNTS = 1024,         /* the source left out its allocations or its frees */
    UNKNOWN_EARLIER_BLOCKS = 2048, /* the recording began late, and lacks what was allocated before */
};

/* Whose allocator hands out a pool's blocks. */
enum pool_owner {
    OWNER_NO_FRAMEWORK, /* the program's own, or its driver's */
    OWNER_PYTORCH,
    POOL_OWNERS
};

enum event_kind {
    EVENT_ALLOC,
    EVENT_FREE,
    EVENT_FREE_REQUESTED, /* the block stays live until its EVENT_FREE */
    EVENT_SEGMENT_ALLOC,
    EVENT_SEGMENT_FREE,
    EVENT_FAILURE,
    EVENT_KINDS
};

/* Traits of a block or a segment. */
enum memory_flag {
    MEMORY_PLAIN = 1,       /* a block that is its own segment */
    MEMORY_MAPPED = 2,      /* a segment that is a piece of a larger address range */
    MEMORY_SAMPLED = 4,     /* a segment that stands for a pool's reported size; its address is made up */
    MEMORY_SMALL = 8,       /* a segment of PyTorch's small pool */
    MEMORY_WAITING = 16,    /* a block whose free has been asked for, and waits for another stream */
    MEMORY_FREED_LATE = 32, /* a block that its pool could not hand out again until some time after its EVENT_FREE */
};

/* What a tensor was seen to be for. */
enum tensor_use {
    USE_NOT_RECORDED, /* its source does not look */
    USE_NOT_SEEN,
    USE_PARAMETER,
    USE_BUFFER,
    USE_GRADIENT,
    USE_OPTIMIZER_STATE,
    USE_INPUT,
    USE_KV_CACHE,
    USE_SAVED, /* for the backward pass */
    TENSOR_USES
};

enum job_phase { JOB_BETWEEN_PHASES, JOB_FORWARD, JOB_BACKWARD, JOB_OPTIMIZER, JOB_PHASES };

enum phase_flag {
    PHASE_IS_TRAINING = 1,    /* a forward pass of a module in training mode, with gradients on */
    PHASE_ENDS_OPTIMIZER = 2, /* the phase before it was an optimizer's, whose step is over */
    PHASE_GOES_ON = 4,        /* it began earlier, and a backward pass ran inside it */
    PHASE_DECODES = 8,        /* a forward pass on the next token of a sequence that an earlier call began */
};

/* Whether something that once held `highest_bytes` has given them back. */
static inline bool climb_has_fallen(uint64_t bytes, uint64_t highest_bytes) {
    return bytes <= highest_bytes / 2;
}

/* How a tensor's life compares with the phase in which it began. */
enum tensor_fate {
    FATE_OPEN, /* neither had ended when the recording did */
    FATE_DIED_IN_PHASE,
    FATE_OUTLIVED_PHASE,
};

enum span_kind {
    SPAN_RANGE,
    SPAN_MARK,
    SPAN_OPERATOR,
    SPAN_PYTHON,
    SPAN_CALL,
    SPAN_KERNEL,
    SPAN_COPY,
    SPAN_FILL,
    SPAN_GPU_RANGE, /* a range, stretched over the GPU work that was launched inside it */
    SPAN_SOURCE,    /* from an activity source that the program registered */
    SPAN_KINDS
};

/* What Kineto calls it, where Kineto has it. */
static inline const char *span_category(unsigned kind) {
    static const char *const names[SPAN_KINDS] = {"user_annotation",     "mark",   "cpu_op",     "python_function",
                                                  "cuda_runtime",        "kernel", "gpu_memcpy", "gpu_memset",
                                                  "gpu_user_annotation", "source"};
    return names[kind];
}
