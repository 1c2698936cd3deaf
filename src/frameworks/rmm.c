/* RMM, and cuDF, which allocates through it. RMM has no pool unless something makes one, as cudf.pandas does. */
#include "frameworks/framework.h"

const struct framework rmm_framework = {
    .name = "RMM",
    .plumbing_modules = TEXTS("librmm."),
    .plumbing_prefixes = TEXTS("rmm::"),
    .plumbing_headers = TEXTS("/include/rmm/"),
    .plumbing_packages = TEXTS("rmm/", "librmm/", "cudf/", "libcudf/", "pylibcudf/", "nvtx/"),
    .hidden_pool_functions =
        TEXTS("rmm::mr::pool_memory_resource", "rmm::mr::arena_memory_resource", "rmm::mr::detail::stream_ordered"),
    .to_see_into_pool = "use `memprof record --unpool` if the pool is that of cudf.pandas. One that the program makes "
                        "has no switch: change the program to rmm.reinitialize(pool_allocator=False)",
    .unpool =
        {"CUDF_PANDAS_RMM_MODE", "cuda", TEXTS("async", "managed"),
         "cudf.pandas runs slower, and its data must fit on the GPU. A pool that the program makes has no switch."},
};
