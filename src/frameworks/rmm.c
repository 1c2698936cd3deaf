/* RMM, and cuDF, which allocates through it. RMM has no pool unless something makes one, as cudf.pandas does. */
#include "frameworks/framework.h"

const struct framework rmm_framework = {
    .name = "RMM",
    .plumbing_modules = TEXTS("librmm."),
    .plumbing_prefixes = TEXTS("rmm::"),
    .plumbing_headers = TEXTS("/include/rmm/"),
    .plumbing_packages = TEXTS("rmm/", "librmm/", "cudf/", "libcudf/", "pylibcudf/", "nvtx/"),
    /* These leave out the namespace, which has the release in it, as in rmm::_RMM_26_10::mr. */
    .hidden_pool_functions =
        TEXTS("::pool_memory_resource", "::arena_memory_resource", "::stream_ordered_memory_resource"),
    .to_see_into_pool = "use `memprof record --unpool` if the pool is that of cudf.pandas. One that the program makes "
                        "has no switch: change the program to rmm.reinitialize(pool_allocator=False)",
    .unpool = {.allocator = {"CUDF_PANDAS_RMM_MODE", "cuda"},
               .other_values = TEXTS("async", "managed"),
               .effect = TEXTS("cudf.pandas is slower, and its data must fit on the GPU.",
                               "A pool that the program makes itself has no switch, and stays.")},
};
