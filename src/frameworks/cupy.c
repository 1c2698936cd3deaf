#include "frameworks/framework.h"

const struct framework cupy_framework = {
    .name = "CuPy",
    /* These are Cython's names for its functions. */
    .plumbing_prefixes = TEXTS("__pyx_f_4cupy", "__pyx_pw_4cupy", "__pyx_pf_4cupy"),
    .plumbing_packages = TEXTS("cupy/", "cupyx/", "cupy_backends/"),
    .hidden_pool_functions = TEXTS("SingleDeviceMemoryPool__try_malloc", "SingleDeviceMemoryPool__alloc"),
    .hidden_pool_modules = TEXTS("/cupy/cuda/memory."),
    .to_see_into_pool =
        "use `memprof record --cupy`, which leaves the pool on, or `--unpool`, which turns the default one off",
    .unpool = {.call = "cupy.cuda.set_allocator(None), as it is imported",
               .effect = TEXTS("It is slower, has no memory limit, and raises CUDARuntimeError when the GPU is full.",
                               "With --cupy, the pool stays on and its arrays are seen.")},
};
