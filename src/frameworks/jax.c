#include "frameworks/framework.h"

const struct framework jax_framework = {
    .name = "JAX",
    .plumbing_modules = TEXTS("xla_cuda_plugin", "xla_rocm_plugin", "libjax_common.", "xla_extension.", "_jax."),
    .plumbing_prefixes = TEXTS("xla::", "jax::", "pjrt::", "stream_executor::", "tsl::"),
    .plumbing_paths = TEXTS("/jax/_src/"),
    .plumbing_packages = TEXTS("jax/", "jaxlib/", "jax_plugins/", "jax_cuda", "jax_rocm"),
    .hidden_pool_functions = TEXTS("BFCAllocator::"),
    .hidden_pool_modules = TEXTS("xla_cuda_plugin", "xla_rocm_plugin", "/jaxlib/"),
    .to_see_into_pool =
        "use `memprof record --unpool`, which sets XLA_PYTHON_CLIENT_ALLOCATOR=platform or what this release needs in "
        "its place. Neither you nor the program may set that variable, or XLA_PYTHON_CLIENT_PREALLOCATE",
    /* capture/backends/python/jax_import.c makes the second choice. */
    .unpool = {.allocator = {"XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
               .other_values = TEXTS("cuda_async", "address"),
               .with_it = {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"},
               .effect =
                   TEXTS("Each array comes from the driver and goes back to it, which can be much slower.",
                         "On NVIDIA GPUs, JAX 0.10.1 and later get cuda_async, since `platform` hides their arrays.")},
};
