/* The calling thread's return addresses, innermost first, each with the stack pointer of its frame. */
#pragma once

#include "base/map.h"
#include "capture/cfi.h"

enum { UNWIND_STEPS = 1 << 15 };

/* What one thread has learnt about return addresses. A zeroed one is empty. */
struct unwinder {
    uint64_t generation;
    struct map by_address;
    size_t count;
    struct unwind_step {
        uintptr_t address;
        struct unwind_step *likely_caller;
        struct frame_rule rule;
    } steps[UNWIND_STEPS];
};

/* With libgcc's unwinder, the one that C++ exceptions use. */
size_t unwind_fully(uint64_t *addresses, uint64_t *stack_pointers, size_t room);

/* The same frames, past the first, many times faster. `generation` must change whenever a library is unloaded. */
size_t unwind(struct unwinder *unwinder, uint64_t generation, uint64_t *addresses, uint64_t *stack_pointers,
              size_t room);
