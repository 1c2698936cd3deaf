#include "frameworks/pytorch_purposes.h"

#include "base/text.h"

static bool is_for_communication(const char *function, const char *file) {
    /* FSDP gathers whole parameters for as long as a layer runs. Its shards are the parameters. */
    static const char *const sharding[] = {"all_gather",   "reduce_scatter", "alloc_storage",
                                           "alloc_padded", "foreach_reduce", NULL};
    static const char *const native[] = {"c10d::Reducer::initialize_bucket", "c10d::broadcast_coalesced",
                                         "c10d::ProcessGroup", "c10d::(anonymous namespace)::Async", NULL};
    if (file[0] && strstr(file, "torch/distributed/"))
        return text_has_any(function, sharding);
    return text_starts_any(function, native);
}

enum frame_purpose pytorch_purpose(const char *function, const char *file) {
    static const char *const workspaces[] = {"BlasWorkspace",      "BlasLtWorkspace",   "BlasHandle", "getNewWorkspace",
                                             "allocate_workspace", "CublasLtWorkspace", NULL};
    /* As serving systems call the functions that make theirs. */
    static const char *const caches[] = {"allocate_kv_cache", "initialize_kv_cache", "KVCache.__init__",
                                         "KVPool._create_buffers", NULL};
    if (text_starts(function, "at::autocast::cached_cast"))
        return PURPOSE_AUTOCAST;
    if (text_has_any(function, workspaces))
        return PURPOSE_WORKSPACE;
    if (text_has_any(function, caches))
        return PURPOSE_KV_CACHE;
    return is_for_communication(function, file) ? PURPOSE_COMMUNICATION : PURPOSE_NONE;
}
