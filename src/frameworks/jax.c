#include "frameworks/framework.h"

const struct framework jax_framework = {
    .name = "JAX",
    .hidden_pool_signs = TEXTS("xla_cuda_plugin", "xla_rocm_plugin", "/jaxlib/"),
    .to_turn_pool_off = "set XLA_PYTHON_CLIENT_ALLOCATOR=platform",
};
