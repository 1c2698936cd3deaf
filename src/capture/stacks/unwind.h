/* The calling thread's return addresses, innermost first, each with the stack pointer of its frame. */
#pragma once

#include "base/map.h"
#include "capture/stacks/cfi.h"
#include "format/spool.h"

enum { UNWIND_STEPS = 1 << 15, UNWIND_READS = 3 * SPOOL_MAX_FRAMES + 1 };

/* Where an unwind starts: in the caller of the function that says this, which must not be inlined. */
#define UNWIND_HERE ((const uintptr_t *)__builtin_frame_address(0))

/* For a function that reads other functions' frames, which the sanitizers would report. */
#define READS_STACK __attribute__((no_sanitize("address", "thread")))

/* What one thread has learnt about return addresses. A zeroed one is empty. */
struct unwinder {
    uint64_t generation;
    struct map by_address;
    /* Each word of the stack that the latest unwind went by, in order. None, if it took more than those to finish. */
    size_t read_count;
    const uintptr_t *reads[UNWIND_READS];
    bool is_cut; /* the latest unwind stopped early, where its way led to memory that is not there */
    size_t count;
    struct unwind_step {
        uintptr_t address;
        struct unwind_step *likely_caller;
        struct frame_rule rule;
    } steps[UNWIND_STEPS];
};

/* With libgcc's unwinder, the one that C++ exceptions use. It starts with frames of its own, and believes
 * all call-frame information. */
size_t unwind_fully(uint64_t *addresses, uint64_t *stack_pointers, size_t room);

/* The same frames, many times faster, and on x86-64 with no read of memory that is not there.
 * `generation` must change whenever a library is unloaded. */
size_t unwind(struct unwinder *unwinder, uint64_t generation, const uintptr_t *start, uint64_t *addresses,
              uint64_t *stack_pointers, size_t room);
