#include "frameworks/framework.h"

const struct framework tensorflow_framework = {
    .name = "TensorFlow",
    .plumbing_modules = TEXTS("libtensorflow"),
    .plumbing_prefixes = TEXTS("tensorflow::", "stream_executor::", "tsl::"),
    .plumbing_paths = TEXTS("/__autograph_generated_file", "/tensorflow/python/"),
    .plumbing_packages = TEXTS("tensorflow/"),
    .hidden_pool_functions = TEXTS("BFCAllocator::"),
    .hidden_pool_modules = TEXTS("libtensorflow_framework", "libtensorflow_cc"),
    .to_see_into_pool = "use `memprof record --unpool`, which sets TF_GPU_ALLOCATOR=cuda_malloc_async unless you or "
                        "the program set that variable",
    .unpool = {"TF_GPU_ALLOCATOR", "cuda_malloc_async", TEXTS("cuda_malloc"),
               "Tensors come from the driver's own pool. It needs CUDA 11.2, and does nothing on AMD GPUs."},
};
