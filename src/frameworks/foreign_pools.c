#include "frameworks/foreign_pools.h"

#include "base/text.h"

static const struct {
    const char *signs[4]; /* in the name of a function or of its library */
    struct foreign_pool pool;
} known[] = {
    {{"xla_cuda_plugin", "xla_rocm_plugin", "/jaxlib/"}, {"JAX", "set XLA_PYTHON_CLIENT_ALLOCATOR=platform"}},
    {{"libtensorflow_framework", "libtensorflow_cc"}, {"TensorFlow", "set TF_GPU_ALLOCATOR=cuda_malloc_async"}},
    {{"/cupy/cuda/memory."}, {"CuPy", "call memprof.track_cupy(), or cupy.cuda.set_allocator(None)"}},
    {{"rmm::mr::pool_memory_resource", "rmm::mr::arena_memory_resource", "rmm::mr::detail::stream_ordered"},
     {"RMM", "call rmm.reinitialize(pool_allocator=False)"}},
};

enum { UNJUDGED, NO_SIGN, ENDS_SEARCH, FIRST_POOL };

static uint8_t judge(const struct profile *profile, const struct frame *frame) {
    const char *module = profile_text(profile, frame->module);
    if (!frame->module || strstr(module, "libc10"))
        return ENDS_SEARCH;
    for (size_t pool = 0; pool < COUNT_OF(known); pool++)
        if (text_has_any(module, known[pool].signs) ||
            text_has_any(profile_text(profile, frame->name), known[pool].signs))
            return (uint8_t)(FIRST_POOL + pool);
    return NO_SIGN;
}

const struct foreign_pool *foreign_pool_of(const struct profile *profile, stack_id id, uint8_t *verdicts) {
    /* A pool calls the driver through a few layers at most. */
    enum { NEAREST_FRAMES = 24 };
    struct id_list stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count && i < NEAREST_FRAMES; i++) {
        uint8_t *verdict = &verdicts[stack.ids[i]];
        *verdict = *verdict == UNJUDGED ? judge(profile, profile_frame(profile, stack.ids[i])) : *verdict;
        if (*verdict != NO_SIGN)
            return *verdict == ENDS_SEARCH ? NULL : &known[*verdict - FIRST_POOL].pool;
    }
    return NULL;
}
