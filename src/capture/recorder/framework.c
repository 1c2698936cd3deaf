/* Where a framework's back end and a driver's meet: which of the driver's allocations feed the framework's pool. */
#include "capture/recorder/state.h"
#include "capture/stacks/loader.h"

static const struct framework *_Atomic registered;

void recorder_set_framework(const struct framework *framework) {
    registered = framework;
}

__attribute__((noinline)) const char *recorder_framework_pool(void) {
    const struct framework *framework = registered;
    KEEP_ERRNO;
    struct workspace *workspace =
        framework && !this_thread.inside && framework->is_loaded() ? thread_workspace() : NULL;
    if (!workspace)
        return NULL;
    this_thread.inside = true;
    size_t depth = unwind(&workspace->unwinder, loader_generation(), UNWIND_HERE, workspace->frames,
                          workspace->stack_pointers, SPOOL_MAX_FRAMES);
    this_thread.inside = false;
    return framework->pool_for(workspace->frames, depth);
}

void recorder_lose_sight_of_driver(void) {
    const struct framework *framework = registered;
    if (framework)
        framework->driver_is_unseen();
}

void framework_tell_switches(void) {
    const struct framework *framework = registered;
    if (framework)
        framework->switches_changed();
}

void recorder_drop_segments(const char *pool) {
    struct visit visit;
    if (!recorder_enter(&visit, 0))
        return;
    spool_ref name = store_text(&recorder.store, pool);
    for (uint64_t i = 0; i < store_count(&recorder.store, SPOOL_LIVE); i++) {
        const struct spool_entry *segment = store_record(&recorder.store, SPOOL_LIVE, i);
        if (segment->kind == EVENT_SEGMENT_ALLOC && segment->pool == name) {
            blocks_remove(&visit, &recorder.devices[segment->device], true,
                          &(struct allocation){.address = segment->address}, NULL);
            recorder_next_event(&visit);
        }
    }
    recorder_leave(&visit);
}

bool recorder_pool_is_growing(void) {
    return this_thread.grows_pool;
}
