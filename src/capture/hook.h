/* What code needs that runs in the middle of the program's own calls. */
#pragma once

#include <errno.h>

#define EXPORTED __attribute__((visibility("default")))
/* Without this model, a thread's first use of the variable may call malloc. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* An event finds the library's code gone from the nearest cache, so its cost follows the lines of code that it passes
 * through. A function marked EVERY_EVENT has all that it calls inlined, except what is marked RARE or NOT_INLINED. */
#define EVERY_EVENT __attribute__((hot, flatten, noinline))
#define RARE __attribute__((cold, noinline))
#define NOT_INLINED __attribute__((noinline))

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* In a hook, after the real call: errno gets its present value back when the scope ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno
