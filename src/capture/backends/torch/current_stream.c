/* PyTorch's function for the current stream is interposed only to find the moment at which the tracker can attach. */
#include "capture/backends/torch/tracker.h"
#include "capture/stacks/loader.h"

#define CUDA_STREAM "_ZN3c104cuda20getCurrentCUDAStreamEa"
#define HIP_STREAM "_ZN3c103hip19getCurrentHIPStreamEa"

/* c10::Stream, which is returned in two registers. */
struct torch_stream {
    uint64_t device, id;
};

typedef struct torch_stream get_stream_function(int8_t device);

static bool is_in_library(const void *code, const char *name) {
    uint64_t start, end;
    return loader_extent_of(name, &start, &end) && (uintptr_t)code > start && (uintptr_t)code <= end;
}

/* The allocator says that it has started when it is only half-way. Its own library and Python's bindings ask for a
 * stream only when that is over, but another thread of a C++ program may ask at any time. */
static RARE bool waits_for_start(const void *caller) {
    return is_in_library(caller, "libc10_cuda.so") || is_in_library(caller, "libc10_hip.so") ||
           is_in_library(caller, "libtorch_python.so");
}

/* The allocator asks for the current stream before each allocation, and before it takes a lock. */
static struct torch_stream get_stream(get_stream_function *_Atomic *real, const void *caller, const char *name,
                                      int8_t device) {
    if (!*real) {
        KEEP_ERRNO;
        *real = (get_stream_function *)loader_real_for(caller, "libc10_", name);
    }
    get_stream_function *function = *real;
    if (!function)
        return (struct torch_stream){0};
    if (!tracker_has_started() && waits_for_start(caller))
        tracker_attach();
    return function(device);
}

EXPORTED EVERY_EVENT struct torch_stream get_cuda_stream(int8_t device) __asm__(CUDA_STREAM);
struct torch_stream get_cuda_stream(int8_t device) {
    static get_stream_function *_Atomic real;
    return get_stream(&real, __builtin_return_address(0), CUDA_STREAM, device);
}

EXPORTED struct torch_stream get_hip_stream(int8_t device) __asm__(HIP_STREAM);
struct torch_stream get_hip_stream(int8_t device) {
    static get_stream_function *_Atomic real;
    return get_stream(&real, __builtin_return_address(0), HIP_STREAM, device);
}
