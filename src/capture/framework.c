/* Where a framework's back end and a driver's meet: which of the driver's allocations feed the framework's pool. */
#include "capture/loader.h"
#include "capture/state.h"

static const struct framework *_Atomic registered;

void recorder_set_framework(const struct framework *framework) {
    registered = framework;
}

const char *recorder_framework_pool(void) {
    const struct framework *framework = registered;
    struct workspace *workspace = framework && !this_thread.inside ? thread_workspace() : NULL;
    if (!workspace)
        return NULL;
    KEEP_ERRNO;
    this_thread.inside = true;
    size_t depth = unwind(&workspace->unwinder, loader_generation(), workspace->frames, SPOOL_MAX_FRAMES);
    this_thread.inside = false;
    return framework->pool_for(workspace->frames, depth);
}

void recorder_lose_sight_of_driver(void) {
    const struct framework *framework = registered;
    if (framework)
        framework->driver_is_unseen();
}

bool recorder_pool_is_growing(void) {
    return this_thread.grows_pool;
}
