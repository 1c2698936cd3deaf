#include "capture/stacks/walker.h"

#include <string.h>

#include "base/numbers.h"
#include "capture/hook.h"
#include "capture/stacks/loader.h"

static const struct script_reader *_Atomic script_reader;

void walker_set_script_reader(const struct script_reader *reader) {
    script_reader = reader;
}

void walker_describe_script_frame(const struct script_frame *frame, struct script_place *place) {
    script_reader->describe(frame, place);
}

/* Each script frame goes in just before the native frame of the interpreter that is running it. */
static size_t merge_script_frames(struct walker *walker, size_t native_count) {
    size_t script_count = walker->script_count;
    size_t total = native_count + script_count;
    /* What lies beyond a stack that was cut comes last. */
    walker->stack_pointers[native_count] = native_count ? walker->stack_pointers[native_count - 1] : 0;
    for (size_t to = total; script_count;) {
        const struct script_frame *script = &walker->script_frames[script_count - 1];
        /* Native frame i reaches from its own stack pointer up to the next one's. */
        if (native_count && script->stack_address < walker->stack_pointers[native_count]) {
            walker->frames[--to] = walker->frames[--native_count];
        } else {
            walker->frames[--to] = script->key | SPOOL_SCRIPT_FRAME;
            script_count--;
        }
    }
    return total;
}

/* Gives a hash of the frames. Their keys are hashes already, so little more mixing is needed. */
static uint64_t read_script_frames(struct walker *walker) {
    const struct script_reader *reader = script_reader;
    walker->script_count = reader ? reader->read(walker->script_frames, COUNT_OF(walker->script_frames)) : 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < walker->script_count; i++) {
        uint64_t rotated = hash << 7 | hash >> 57;
        hash = rotated * 9 + walker->script_frames[i].stack_address + walker->script_frames[i].key;
    }
    return hash;
}

_Static_assert(RECOGNIZER_PATHS <= UINT16_MAX, "a guess has 16 bits for its path");

/* A program runs long enough between events to push all this out of the nearer caches. Asked for together, the lines
 * arrive while the script's frames are read. */
static void prefetch_for(const struct walker *walker, const struct stack_guess *guess) {
    recognizer_prefetch(&walker->recognizer, guess->path);
#pragma GCC unroll 4
    for (size_t at = 0; at < sizeof(struct spool_account); at += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)guess->account + at));
}

static void follow_path(struct walker *walker, struct captured_stack *stack, uint32_t path, uint64_t script_hash) {
    struct stack_guess *guess = guesses_follow(&walker->guesses, hash_step(script_hash, path), path);
    if (__builtin_expect(!guess->ref, 0))
        guess->ref = (spool_ref)map_get(&walker->stack_refs, guess->key);
    stack->guess = guess;
    stack->ref = guess->ref;
    __builtin_prefetch(guesses_next(&walker->guesses));
}

/* Gives the depth. The caller stores it, so this cannot be a tail call that would overwrite the frame at `start`. */
static NOT_INLINED size_t unwind_from(struct walker *walker, struct captured_stack *stack, const uintptr_t *start,
                                      uint64_t script_hash) {
    size_t native_count = unwind(&walker->unwinder, stack->generation, start, walker->frames, walker->stack_pointers,
                                 SPOOL_MAX_FRAMES - walker->script_count);
    uint32_t path = stack->guess ? 0 : recognizer_add(&walker->recognizer, start, &walker->unwinder);
    if (path)
        follow_path(walker, stack, path, script_hash);
    size_t depth = merge_script_frames(walker, native_count);
    stack->hash = hash_bytes(walker->frames, depth * sizeof *walker->frames);
    return depth;
}

EVERY_EVENT void walker_capture(struct walker *walker, struct captured_stack *stack) {
    stack->generation = loader_generation();
    if (stack->generation != walker->generation || recognizer_is_stale(&walker->recognizer)) {
        walker->generation = stack->generation;
        walker_forget(walker);
    }
    const struct stack_guess *guess = guesses_next(&walker->guesses);
    prefetch_for(walker, guess);
    uint64_t script_hash = read_script_frames(walker);
    uint32_t path = recognizer_find(&walker->recognizer, UNWIND_HERE, guess->path);
    if (path)
        follow_path(walker, stack, path, script_hash);
    if (__builtin_expect(!stack->ref, 0))
        stack->depth = unwind_from(walker, stack, UNWIND_HERE, script_hash);
}

void walker_remember(struct walker *walker, const struct captured_stack *stack, spool_ref ref) {
    if (stack->guess && ref)
        map_try_put(&walker->stack_refs, stack->guess->key, ref);
}

RARE void walker_forget(struct walker *walker) {
    if (walker->recognizer.path_count)
        memset(&walker->guesses, 0, sizeof walker->guesses);
    recognizer_clear(&walker->recognizer);
    map_free(&walker->stack_refs);
}
