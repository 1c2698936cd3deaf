/* What code needs that runs in the middle of the program's own calls. */
#pragma once

#include <errno.h>

#define EXPORTED __attribute__((visibility("default")))
/* Without this model, a thread's first use of the variable may call malloc. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* In a hook, after the real call: errno gets its present value back when the scope ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno
