/* Where a framework's back end and a driver's meet: which of the driver's allocations feed a framework's pool. */
#include "capture/recorder/frameworks.h"

#include "base/text.h"
#include "capture/recorder/thread.h"
#include "capture/stacks/loader.h"

/* More than there are back ends. */
enum { MAX_FRAMEWORKS = 16 };

/* Filled from the start and never emptied, so it needs no lock, and is whole in a forked child. It ends with NULL. */
static const struct recorded_framework *_Atomic frameworks[MAX_FRAMEWORKS + 1];

void recorder_add_framework(const struct recorded_framework *framework) {
    for (size_t i = 0; i < MAX_FRAMEWORKS; i++) {
        const struct recorded_framework *holder = NULL;
        if (atomic_compare_exchange_strong(&frameworks[i], &holder, framework) || holder == framework)
            return;
    }
}

static size_t list_loaded(const struct recorded_framework *loaded[MAX_FRAMEWORKS]) {
    size_t count = 0;
    for (size_t i = 0; frameworks[i]; i++)
        if (frameworks[i]->is_loaded())
            loaded[count++] = frameworks[i];
    return count;
}

__attribute__((noinline)) const char *recorder_framework_pool(void) {
    if (this_thread.inside)
        return NULL;
    KEEP_ERRNO;
    const struct recorded_framework *loaded[MAX_FRAMEWORKS];
    size_t loaded_count = list_loaded(loaded);
    if (!loaded_count || !thread_workspace())
        return NULL;

    struct walker *walker = &this_thread.workspace->walker;
    this_thread.inside = true;
    size_t depth = unwind(&walker->unwinder, loader_generation(), UNWIND_HERE, walker->frames, walker->stack_pointers,
                          SPOOL_MAX_FRAMES);
    this_thread.inside = false;

    for (size_t frame = 0; frame < depth; frame++) {
        for (size_t i = 0; i < loaded_count; i++) {
            const char *pool = loaded[i]->pool_at(walker->frames[frame]);
            if (pool)
                return pool;
        }
    }
    return NULL;
}

bool recorder_segments_are_reported(const char *pool) {
    for (size_t i = 0; frameworks[i]; i++) {
        const char *reported = frameworks[i]->reported_pool ? frameworks[i]->reported_pool() : NULL;
        if (reported && (!pool || text_is(pool, reported)))
            return true;
    }
    return false;
}

void recorder_lose_sight_of_driver(void) {
    for (size_t i = 0; frameworks[i]; i++)
        frameworks[i]->driver_is_unseen();
}

bool frameworks_dispatch_in(const char *path) {
    for (size_t i = 0; frameworks[i]; i++)
        if (frameworks[i]->dispatcher && text_ends(path, frameworks[i]->dispatcher))
            return true;
    return false;
}

void frameworks_tell_switches(void) {
    for (size_t i = 0; frameworks[i]; i++)
        frameworks[i]->switches_changed();
}
