/* The machine code that a borrowed thread runs. It starts a new thread, and goes back to where it was with every
 * register and errno as they were. It needs no help with that, so memprof may die at any moment. The new thread loads
 * the library, and becomes the library's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "format/attachment.h"

/* Addresses in the process. */
struct stub_functions {
    uint64_t errno_location, pthread_create, pthread_self, pthread_detach, dlopen, dlsym, dlerror;
};

enum { STUB_PATH_BYTES = 1792, STUB_RED_ZONE_BYTES = 128 };

/* It is copied to a page of its own for the new thread. */
struct stub_orders {
    char file[STUB_PATH_BYTES]; /* the attachment's */
    char library[STUB_PATH_BYTES];
    struct stub_functions functions;
    char thread_name[16], entry[40];
    char no_thread[400]; /* what to write to the file if no thread can be started */
};

/* What the stub finds on top of the stack. Above it are the bytes that the interrupted function may be using. */
struct stub_frame {
    uint64_t resume_at;
    struct stub_orders orders;
};

/* The code runs at any address. Its size is a multiple of 8, and 0 where there is none for the processor. */
const void *stub_code(void);
size_t stub_bytes(void);
