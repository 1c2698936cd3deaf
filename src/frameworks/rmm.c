#include "frameworks/framework.h"

const struct framework rmm_framework = {
    .name = "RMM",
    .hidden_pool_signs =
        TEXTS("rmm::mr::pool_memory_resource", "rmm::mr::arena_memory_resource", "rmm::mr::detail::stream_ordered"),
    .to_turn_pool_off = "call rmm.reinitialize(pool_allocator=False)",
};
