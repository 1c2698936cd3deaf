#include "frameworks/framework.h"

const struct framework jax_framework = {
    .name = "JAX",
    .plumbing_modules = TEXTS("xla_cuda_plugin", "xla_rocm_plugin"),
    .plumbing_prefixes = TEXTS("xla::", "jax::", "pjrt::", "stream_executor::", "tsl::"),
    .plumbing_paths = TEXTS("/jax/_src/"),
    .plumbing_packages = TEXTS("jax/", "jaxlib/", "jax_plugins/", "jax_cuda", "jax_rocm"),
    .hidden_pool_functions = TEXTS("BFCAllocator::"),
    .hidden_pool_modules = TEXTS("xla_cuda_plugin", "xla_rocm_plugin", "/jaxlib/"),
    .to_see_into_pool = "use `memprof record --unpool`, which sets XLA_PYTHON_CLIENT_ALLOCATOR=platform unless you or "
                        "the program set that variable",
    .unpool = {"XLA_PYTHON_CLIENT_ALLOCATOR", "platform", TEXTS("cuda_async"),
               "Each array comes from the driver and goes back to it, which can be much slower."},
};
