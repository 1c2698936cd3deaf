#include "frameworks/framework.h"

const struct framework tensorflow_framework = {
    .name = "TensorFlow",
    .plumbing_paths = TEXTS("/__autograph_generated_file"),
    .hidden_pool_signs = TEXTS("libtensorflow_framework", "libtensorflow_cc"),
    .to_turn_pool_off = "set TF_GPU_ALLOCATOR=cuda_malloc_async",
};
