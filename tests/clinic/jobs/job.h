/* What the C jobs share. Each opens its device and launches its kernels through the port. */
#pragma once

#include "tests/gpu/port.h"

/* Whether this run is the healthy twin. */
static inline bool is_fixed(int count, char **words) {
    return count > 1 && strcmp(words[1], "--fixed") == 0;
}

static inline void fail_for_memory(void) {
    fputs("out of memory\n", stderr);
    exit(1);
}
