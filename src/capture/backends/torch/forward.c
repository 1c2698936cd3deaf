#include "capture/backends/torch/forward.h"

#include <stdio.h>
#include <stdlib.h>

#include "capture/stacks/loader.h"

#define LIBRARY "libtorch_cpu.so"

void *forward_find(void *_Atomic *found, const void *caller, const char *symbol) {
    KEEP_ERRNO;
    void *real = loader_real(LIBRARY, symbol);
    if (!real)
        real = loader_real_for(caller, "libtorch", symbol);
    /* With no memprof, the loader would have ended the program here in the same way. */
    if (!real) {
        fprintf(stderr, "memprof: the program calls %s, which none of its libraries defines\n", symbol);
        abort();
    }
    *found = real;
    return real;
}

void *forward_symbol(const char *symbol) {
    KEEP_ERRNO;
    return loader_real(LIBRARY, symbol);
}
