#include "capture/stacks/walker.h"

#include <string.h>

#include "base/numbers.h"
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

/* Makes `guess` stand for this path with these script frames. Its `ref` is 0 if the spool lacks that stack. */
static void correct_guess(struct walker *walker, struct stack_guess *guess, uint32_t path, uint64_t script_hash) {
    uint64_t key = hash_step(script_hash, path);
    walker->latest_key = key;
    if (guess->key != key || !guess->ref)
        *guess = (struct stack_guess){.key = key, .path = path, .ref = (spool_ref)map_get(&walker->stack_refs, key)};
}

__attribute__((noinline)) void walker_capture(struct walker *walker, struct captured_stack *stack) {
    stack->generation = loader_generation();
    if (stack->generation != walker->generation || recognizer_is_stale(&walker->recognizer)) {
        walker->generation = stack->generation;
        walker_forget(walker);
    }
    uint64_t script_hash = read_script_frames(walker);
    struct stack_guess *guess = &walker->guesses[(walker->latest_key + script_hash) % STACK_GUESSES];
    uint32_t path = recognizer_find(&walker->recognizer, UNWIND_HERE, guess->path);
    if (path) {
        correct_guess(walker, guess, path, script_hash);
        stack->ref = guess->ref;
        if (stack->ref)
            return;
    }

    size_t native_count = unwind(&walker->unwinder, stack->generation, UNWIND_HERE, walker->frames,
                                 walker->stack_pointers, SPOOL_MAX_FRAMES - walker->script_count);
    if (!path) {
        path = recognizer_add(&walker->recognizer, UNWIND_HERE, &walker->unwinder);
        if (path)
            correct_guess(walker, guess, path, script_hash);
    }
    stack->key = path ? guess->key : 0;
    stack->depth = merge_script_frames(walker, native_count);
    stack->hash = hash_bytes(walker->frames, stack->depth * sizeof *walker->frames);
}

void walker_remember(struct walker *walker, const struct captured_stack *stack, spool_ref ref) {
    if (stack->key && ref)
        map_try_put(&walker->stack_refs, stack->key, ref);
}

void walker_forget(struct walker *walker) {
    if (walker->recognizer.path_count)
        memset(walker->guesses, 0, sizeof walker->guesses);
    recognizer_clear(&walker->recognizer);
    map_free(&walker->stack_refs);
}
