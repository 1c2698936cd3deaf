/* Captures the caller's stack outside the lock, and keeps one copy of each in the spool. */
#include "base/numbers.h"
#include "capture/recorder/state.h"
#include "capture/stacks/loader.h"

static const struct script_reader *_Atomic script_reader;

void recorder_set_script_reader(const struct script_reader *reader) {
    script_reader = reader;
}

/* Each script frame goes in just before the native frame of the interpreter that is running it. */
static size_t merge_script_frames(struct workspace *workspace, size_t native_count) {
    size_t script_count = workspace->script_count, total = native_count + script_count;
    /* What lies beyond a stack that was cut comes last. */
    workspace->stack_pointers[native_count] = native_count ? workspace->stack_pointers[native_count - 1] : 0;
    for (size_t to = total; script_count;) {
        const struct script_frame *script = &workspace->script_frames[script_count - 1];
        /* Native frame i reaches from its own stack pointer up to the next one's. */
        if (native_count && script->stack_address < workspace->stack_pointers[native_count]) {
            workspace->frames[--to] = workspace->frames[--native_count];
        } else {
            workspace->frames[--to] = script->key | SPOOL_SCRIPT_FRAME;
            script_count--;
        }
    }
    return total;
}

static uint64_t read_script(struct workspace *workspace) {
    const struct script_reader *reader = script_reader;
    workspace->script_count = reader ? reader->read(workspace->script_frames, COUNT_OF(workspace->script_frames)) : 0;
    uint64_t hash = 0;
    /* The keys are hashes already. */
    for (size_t i = 0; i < workspace->script_count; i++)
        hash =
            (hash << 7 | hash >> 57) * 9 + workspace->script_frames[i].stack_address + workspace->script_frames[i].key;
    return hash;
}

static spool_ref recognize(struct workspace *workspace, struct stack_guess *guess, uint32_t path,
                           uint64_t script_hash) {
    uint64_t key = workspace->latest_key = hash_step(script_hash, path);
    if (guess->key != key || !guess->ref)
        *guess = (struct stack_guess){key, path, (spool_ref)map_get(&workspace->stack_refs, key)};
    return guess->ref;
}

__attribute__((noinline)) void stacks_capture(struct visit *visit, struct workspace *workspace) {
    visit->generation = loader_generation();
    if (visit->generation != workspace->generation || recall_is_stale(&workspace->recall)) {
        workspace->generation = visit->generation;
        thread_forget_stacks(workspace);
    }
    uint64_t script_hash = read_script(workspace);
    struct stack_guess *guess = &workspace->guesses[(workspace->latest_key + script_hash) % STACK_GUESSES];
    uint32_t path = recall_find(&workspace->recall, UNWIND_HERE, guess->path);
    if (path && (visit->stack = recognize(workspace, guess, path, script_hash)))
        return;

    size_t native_count = unwind(&workspace->unwinder, visit->generation, UNWIND_HERE, workspace->frames,
                                 workspace->stack_pointers, SPOOL_MAX_FRAMES - workspace->script_count);
    if (!path && (path = recall_add(&workspace->recall, UNWIND_HERE, &workspace->unwinder)))
        recognize(workspace, guess, path, script_hash);
    visit->stack_key = path ? guess->key : 0;
    visit->depth = merge_script_frames(workspace, native_count);
    visit->stack_hash = hash_bytes(workspace->frames, visit->depth * sizeof *workspace->frames);
}

static void add_script_frames(const struct workspace *workspace) {
    static struct script_place place; /* under the lock; a thread's stack may be small */
    struct store *store = &recorder.store;
    for (const struct script_frame *frame = workspace->script_frames;
         frame < workspace->script_frames + workspace->script_count; frame++) {
        uint64_t word = frame->key | SPOOL_SCRIPT_FRAME;
        if (map_get(&recorder.script_frames, word))
            continue;
        script_reader->describe(frame, &place);
        struct spool_script_frame named = {word, store_text(store, place.name), store_text(store, place.file),
                                           place.line};
        struct spool_script_frame *record = store_append(store, SPOOL_SCRIPT_FRAMES);
        if (!record)
            return;
        *record = named;
        map_try_put(&recorder.script_frames, word, 1);
    }
}

static spool_ref add_stack(const uint64_t *frames, size_t depth, uint64_t key) {
    struct store *store = &recorder.store;
    spool_ref ref = store_allocate(store, sizeof(struct spool_stack) + depth * sizeof *frames);
    if (!ref) {
        recorder_lose(LOST_STACKS, 1);
        return 0;
    }
    modules_cover(&recorder.modules, store, frames, depth);
    add_script_frames(this_thread.workspace);
    struct spool_stack *stack = store_heap(store, ref);
    *stack = (struct spool_stack){.depth = (uint32_t)depth,
                                  .module_count = (uint32_t)store_count(store, SPOOL_MODULES),
                                  .truncated = depth == SPOOL_MAX_FRAMES};
    memcpy(stack + 1, frames, depth * sizeof *frames);
    map_try_put(&recorder.stacks, key, ref);
    return ref;
}

static spool_ref find_or_add(const struct visit *visit) {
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

spool_ref stacks_intern(const struct visit *visit) {
    if (!visit->depth)
        return visit->stack;
    spool_ref ref = find_or_add(visit);
    if (visit->stack_key && ref)
        map_try_put(&this_thread.workspace->stack_refs, visit->stack_key, ref);
    return ref;
}
