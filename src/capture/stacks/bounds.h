/* Which memory an unwind may read.
 *
 * Code that switches stacks by hand can have call-frame information that is false on the new stack, and that leads
 * anywhere. The thread's own stack is known to be there; about any other page the kernel is asked first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/hook.h"

struct bounds {
    uintptr_t low, high; /* the part of the thread's own stack that is known so far */
    uintptr_t end;       /* that stack has nothing below this address */
    uintptr_t other;     /* the start of a page elsewhere that was there during this capture, or 0 */
};

extern THREAD_LOCAL struct bounds bounds;

/* Whether `size` bytes at `address` lie in the thread's own stack. */
static inline bool bounds_hold(uintptr_t address, size_t size) {
    return address >= bounds.low && address < bounds.high && size <= bounds.high - address;
}

/* The slow halves of the two functions below. */
void bounds_widen(uintptr_t start);
bool bounds_ask_kernel(uintptr_t address, size_t size);

/* Comes before each capture, since a fiber's stack may have been unmapped after the one before. */
static inline void bounds_begin(const uintptr_t *start) {
    bounds.other = 0;
    if (!bounds_hold((uintptr_t)start, sizeof *start))
        bounds_widen((uintptr_t)start);
}

/* `size` is at most that of a page. */
static inline bool bounds_allow(uintptr_t address, size_t size) {
    return bounds_hold(address, size) || bounds_ask_kernel(address, size);
}
