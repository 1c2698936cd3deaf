/* Boils a function's call-frame information down to the few cases that nearly all x86-64 frames fit. */
#pragma once

#include <stdint.h>

enum frame_base {
    BASE_SP,      /* the caller's stack pointer is sp + offset */
    BASE_BP,      /* ... bp + offset, as with alloca */
    BASE_AT_BP,   /* ... stored at bp + offset, as with a realigned stack */
    BASE_NONE,    /* the outermost frame, or code with no information */
    BASE_SIGNAL,  /* a signal handler returns here, and sp points to the context that it interrupted */
    BASE_UNUSUAL, /* anything else. Only the full unwinder can step over these last two. */
};

enum saved_bp {
    BP_UNCHANGED,
    BP_FROM_BASE, /* stored at the caller's stack pointer + bp_offset */
    BP_FROM_BP,   /* stored at bp + bp_offset */
};

/* The return address always lies just below the caller's stack pointer. */
struct frame_rule {
    int32_t offset;
    int16_t bp_offset;
    uint8_t base, bp;
};

struct frame_rule cfi_rule_for(uintptr_t return_address);
