/* Captures the caller's stack outside the lock, and keeps one copy of each in the spool. */
#include "base/numbers.h"
#include "capture/loader.h"
#include "capture/state.h"

void stacks_capture(struct visit *visit, struct workspace *workspace) {
    visit->generation = loader_generation();
    visit->depth = unwind(&workspace->unwinder, visit->generation, workspace->frames, SPOOL_MAX_FRAMES);
    visit->stack_hash = hash_bytes(workspace->frames, visit->depth * sizeof *workspace->frames);
}

static spool_ref add_stack(const uint64_t *frames, size_t depth, uint64_t key) {
    struct store *store = &recorder.store;
    spool_ref ref = store_allocate(store, sizeof(struct spool_stack) + depth * sizeof *frames);
    if (!ref) {
        recorder_lose(LOST_STACKS, 1);
        return 0;
    }
    modules_cover(&recorder.modules, store, frames, depth);
    struct spool_stack *stack = store_heap(store, ref);
    *stack = (struct spool_stack){.depth = (uint32_t)depth,
                                  .module_count = (uint32_t)store_count(store, SPOOL_MODULES),
                                  .truncated = depth == SPOOL_MAX_FRAMES};
    memcpy(stack + 1, frames, depth * sizeof *frames);
    map_try_put(&recorder.stacks, key, ref);
    return ref;
}

spool_ref stacks_intern(const struct visit *visit) {
    if (!visit->depth)
        return 0;
    if (visit->generation > recorder.stacks_generation) {
        recorder.stacks_generation = visit->generation;
        /* The same addresses may now be other code. The reader merges the stacks that turn out equal. */
        if (modules_drop_unloaded(&recorder.modules))
            map_free(&recorder.stacks);
    }
    const uint64_t *frames = this_thread.workspace->frames;
    uint64_t key = visit->stack_hash;
    for (uint64_t found; (found = map_get(&recorder.stacks, key)); key++) {
        const struct spool_stack *stack = store_heap(&recorder.store, (spool_ref)found);
        if (stack->depth == visit->depth && memcmp(stack + 1, frames, visit->depth * sizeof *frames) == 0)
            return (spool_ref)found;
    }
    return add_stack(frames, visit->depth, key);
}
