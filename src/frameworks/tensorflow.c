#include "frameworks/framework.h"

const struct framework tensorflow_framework = {
    .name = "TensorFlow",
    .hidden_pool_signs = TEXTS("libtensorflow_framework", "libtensorflow_cc"),
    .to_turn_pool_off = "set TF_GPU_ALLOCATOR=cuda_malloc_async",
};
