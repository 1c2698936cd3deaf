/* Linked into a copy of the library: holds every stack that the recorder keeps to a full unwind by libgcc. */
#include <stdio.h>
#include <stdlib.h>

#include "capture/recorder/tables/stacks.h"
#include "capture/recorder/thread.h"
#include "capture/stacks/loader.h"

spool_ref real_intern(const struct transaction *transaction) __asm__("__real_stacks_intern");
spool_ref checked_intern(const struct transaction *transaction) __asm__("__wrap_stacks_intern");

static uint64_t checked, recognized;

/* Leaves the frames of the program, and moves script frames to `script`. */
static size_t sift(const uint64_t *words, size_t count, uint64_t *native, uint64_t *script) {
    static uint64_t own_start, own_end;
    if (!own_end)
        loader_extent_of("libmemprof.so", &own_start, &own_end);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (words[i] & SPOOL_SCRIPT_FRAME)
            *script++ = words[i];
        else if (words[i] < own_start || words[i] > own_end)
            native[kept++] = words[i];
    }
    return kept;
}

spool_ref checked_intern(const struct transaction *transaction) {
    static uint64_t full[2 * SPOOL_MAX_FRAMES], unused[2 * SPOOL_MAX_FRAMES], kept[SPOOL_MAX_FRAMES],
        script[SPOOL_MAX_FRAMES];
    spool_ref ref = real_intern(transaction);
    if (!ref)
        return ref;
    const struct spool_stack *stack = store_heap(transaction->store, ref);
    const struct walker *walker = &this_thread.workspace->walker;
    size_t full_count = sift(full, unwind_fully(full, unused, COUNT_OF(full)), full, script);
    size_t kept_count = sift((const uint64_t *)(stack + 1), stack->depth, kept, script);
    bool same = (stack->truncated || kept_count == full_count) && memcmp(kept, full, kept_count * sizeof *kept) == 0;
    for (size_t i = 0; i < walker->script_count; i++)
        same &= script[i] == (walker->script_frames[i].key | SPOOL_SCRIPT_FRAME);
    if (!same) {
        fprintf(stderr, "a stack of %zu frames differs from a full unwind of %zu\n", kept_count, full_count);
        abort();
    }
    checked++;
    if (!transaction->stack.depth)
        recognized++;
    return ref;
}

__attribute__((destructor)) static void report(void) {
    if (checked)
        fprintf(stderr, "checked %llu stacks, %llu of them recognized\n", (unsigned long long)checked,
                (unsigned long long)recognized);
}
