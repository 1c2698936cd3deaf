#include "capture/recorder/tables/stacks.h"

#include "capture/recorder/frameworks.h"
#include "capture/recorder/thread.h"
#include "capture/stacks/modules.h"

static struct {
    struct map by_hash;       /* a stack's hash, or the next free number after it -> the stack */
    struct map script_frames; /* the words of those that the spool names */
    uint64_t generation;      /* the loader's, when `modules` was last checked */
    struct modules modules;
    struct known_module dispatcher; /* of a framework; empty until a stack has gone through one */
} stacks;

static void add_modules(struct store *store, const uint64_t *frames, size_t depth) {
    for (size_t i = 0; i < depth; i++) {
        if (frames[i] & SPOOL_SCRIPT_FRAME)
            continue;
        /* A return address is just past its call, which may be the module's last instruction. */
        const struct found_module *found = modules_find_new(&stacks.modules, frames[i] - 1);
        if (!found)
            continue;
        spool_ref path = store_text(store, found->path);
        struct spool_module *record = store_append(store, SPOOL_MODULES);
        if (!record)
            continue;
        *record = found->record;
        record->path = path;
        modules_add(&stacks.modules, found);
        if (frameworks_dispatch_in(found->path))
            stacks.dispatcher = (struct known_module){.start = record->start, .end = record->end};
    }
}

static void add_script_frames(struct store *store, const struct walker *walker) {
    static struct script_place place; /* under the lock; a thread's stack may be small */
    for (size_t i = 0; i < walker->script_count; i++) {
        const struct script_frame *frame = &walker->script_frames[i];
        uint64_t word = frame->key | SPOOL_SCRIPT_FRAME;
        if (map_get(&stacks.script_frames, word))
            continue;
        walker_describe_script_frame(frame, &place);
        spool_ref name = store_text(store, place.name);
        spool_ref file = store_text(store, place.file);
        struct spool_script_frame *record = store_append(store, SPOOL_SCRIPT_FRAMES);
        if (!record)
            return;
        *record = (struct spool_script_frame){.word = word, .name = name, .file = file, .line = place.line};
        map_try_put(&stacks.script_frames, word, 1);
    }
}

static spool_ref add_stack(struct store *store, const struct walker *walker, size_t depth, uint64_t key) {
    size_t frame_bytes = depth * sizeof *walker->frames;
    spool_ref ref = store_allocate(store, sizeof(struct spool_stack) + frame_bytes);
    if (!ref) {
        store_lose(store, LOST_STACKS, 1);
        return 0;
    }
    add_modules(store, walker->frames, depth);
    add_script_frames(store, walker);
    struct spool_stack *stack = store_heap(store, ref);
    *stack = (struct spool_stack){.depth = (uint32_t)depth,
                                  .module_count = (uint32_t)store_count(store, SPOOL_MODULES),
                                  .truncated = depth == SPOOL_MAX_FRAMES || walker->unwinder.is_cut};
    memcpy(stack + 1, walker->frames, frame_bytes);
    map_try_put(&stacks.by_hash, key, ref);
    return ref;
}

static spool_ref find_or_add(struct store *store, const struct walker *walker, const struct captured_stack *captured) {
    if (captured->generation > stacks.generation) {
        stacks.generation = captured->generation;
        /* The same addresses may now be other code. The reader merges the stacks that turn out equal. */
        if (modules_drop_unloaded(&stacks.modules))
            map_free(&stacks.by_hash);
    }
    size_t depth = captured->depth;
    for (uint64_t key = captured->hash;; key++) {
        spool_ref found = (spool_ref)map_get(&stacks.by_hash, key);
        if (!found)
            return add_stack(store, walker, depth, key);
        const struct spool_stack *stack = store_heap(store, found);
        if (stack->depth == depth && memcmp(stack + 1, walker->frames, depth * sizeof *walker->frames) == 0)
            return found;
    }
}

/* Not inlined, so that a stack that was recognized does not pay for this function's frame. */
static NOT_INLINED spool_ref intern_unrecognized(const struct transaction *transaction) {
    struct walker *walker = &this_thread.workspace->walker;
    spool_ref ref = find_or_add(transaction->store, walker, &transaction->stack);
    walker_remember(walker, &transaction->stack, ref);
    return ref;
}

spool_ref stacks_intern(const struct transaction *transaction) {
    return transaction->stack.depth ? intern_unrecognized(transaction) : transaction->stack.ref;
}

/* The native frame that follows the innermost script frames is the interpreter's. NULL for a stack with none. */
static const struct known_module *find_interpreter(const uint64_t *frames, size_t depth) {
    for (size_t i = 1; i < depth; i++)
        if ((frames[i - 1] & SPOOL_SCRIPT_FRAME) && !(frames[i] & SPOOL_SCRIPT_FRAME))
            return modules_find_known(&stacks.modules, frames[i] - 1);
    return NULL;
}

static bool returns_into(const struct known_module *module, uint64_t address) {
    return address > module->start && address <= module->end;
}

uint64_t stacks_line_key(const struct store *store, spool_ref ref) {
    if (!ref)
        return 0;
    const struct spool_stack *stack = store_heap(store, ref);
    const uint64_t *frames = (const uint64_t *)(stack + 1);
    const struct known_module *interpreter = find_interpreter(frames, stack->depth);
    uint64_t key = 0;
    for (size_t i = 0; interpreter && i < stack->depth; i++)
        if (!returns_into(interpreter, frames[i]) && !returns_into(&stacks.dispatcher, frames[i]))
            key = hash_step(key, frames[i]);
    return key;
}

void stacks_add_origin(struct store *store, const char *file, uint32_t number, const char *traceback) {
    struct spool_script_origin origin = {
        .file = store_text(store, file), .number = number, .is_compiled = traceback != NULL};
    /* A part whose traceback finds no room is kept all the same, since it ends the part before it. */
    origin.traceback = store_text(store, traceback);
    struct spool_script_origin *record = origin.file ? store_append(store, SPOOL_SCRIPT_ORIGINS) : NULL;
    if (record)
        *record = origin;
}

void stacks_reset(void) {
    stacks.by_hash = (struct map){0};
    stacks.script_frames = (struct map){0};
    stacks.generation = 0;
    stacks.modules.count = 0;
}
