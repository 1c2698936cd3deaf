#include "frameworks/framework.h"

const struct framework cupy_framework = {
    .name = "CuPy",
    .hidden_pool_signs = TEXTS("/cupy/cuda/memory."),
    .to_turn_pool_off = "call memprof.track_cupy(), or cupy.cuda.set_allocator(None)",
};
