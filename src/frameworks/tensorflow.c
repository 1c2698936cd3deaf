#include "base/text.h"
#include "frameworks/cpp_names.h"
#include "frameworks/framework.h"

/* A graph runs in threads that have no Python frames, so its kernel is all that can name a site. */
static const char *operator_name(const char *function, bool is_span, struct arena *arena) {
    if (is_span || !strstr(function, "tensorflow::") || !strstr(function, "::Compute(") || strstr(function, "Device::"))
        return NULL;
    const char *name = cpp_short_name(function, arena);
    return text_ends(name, "::Compute") ? arena_copy(arena, name, strlen(name) - strlen("::Compute")) : NULL;
}

const struct framework tensorflow_framework = {
    .name = "TensorFlow",
    .plumbing_modules = TEXTS("libtensorflow"),
    .plumbing_prefixes = TEXTS("tensorflow::", "stream_executor::", "tsl::"),
    .plumbing_paths = TEXTS("/__autograph_generated_file", "/tensorflow/python/"),
    .plumbing_packages = TEXTS("tensorflow/"),
    .operator_name = operator_name,
    .hidden_pool_functions = TEXTS("BFCAllocator::"),
    .hidden_pool_modules = TEXTS("libtensorflow_framework", "libtensorflow_cc"),
    .to_see_into_pool = "use `memprof record --unpool`, which sets TF_GPU_ALLOCATOR=cuda_malloc_async unless you or "
                        "the program set that variable",
    .unpool = {.allocator = {"TF_GPU_ALLOCATOR", "cuda_malloc_async"},
               .other_values = TEXTS("cuda_malloc"),
               .effect = TEXTS("Tensors come from the driver's own pool. This does nothing on AMD GPUs.")},
};
