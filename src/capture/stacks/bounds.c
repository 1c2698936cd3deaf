#include "capture/stacks/bounds.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"

/* Where pages are larger, some are asked about more than once. */
enum { PAGE_BYTES = 4096 };

/* Linux maps nothing this close below the first thread's stack. A deeper stack is treated like a fiber's. */
#define DEEPEST_BYTES (64 * MIB)

THREAD_LOCAL struct bounds bounds;

static uintptr_t page_of(uintptr_t address) {
    return address / PAGE_BYTES * PAGE_BYTES;
}

/* The kernel reads the signal mask before it refuses the unknown operation, so the call changes nothing. Unlike mincore
 * and msync, it sees that a guard page cannot be read, and unlike process_vm_readv, no sandbox forbids it. */
static bool is_readable(uintptr_t page) {
    enum { NO_SUCH_OPERATION = -1, MASK_BYTES = 8 };
    KEEP_ERRNO;
    return page && syscall(SYS_rt_sigprocmask, NO_SUCH_OPERATION, page, NULL, MASK_BYTES) < 0 && errno == EINVAL;
}

/* An address above all the frames of this thread, in the same mapping. Not from pthread_getattr_np, which allocates. */
static uintptr_t top_of_stack(void) {
    KEEP_ERRNO;
    /* The kernel puts these bytes at the top of the first thread's stack, and glibc puts every other thread's
     * descriptor at the top of its stack. */
    if (syscall(SYS_gettid) == getpid())
        return getauxval(AT_RANDOM);
    return (uintptr_t)pthread_self();
}

RARE void bounds_widen(uintptr_t start) {
    if (!bounds.high) {
        bounds.high = top_of_stack();
        bounds.low = page_of(bounds.high);
        bounds.end = bounds.high > DEEPEST_BYTES ? bounds.high - DEEPEST_BYTES : 0;
    }
    while (start >= bounds.end && start < bounds.low) {
        if (is_readable(bounds.low - PAGE_BYTES))
            bounds.low -= PAGE_BYTES;
        else
            bounds.end = bounds.low;
    }
}

static bool page_is_there(uintptr_t page) {
    if (page && page == bounds.other)
        return true;
    if (!is_readable(page))
        return false;
    bounds.other = page;
    return true;
}

RARE bool bounds_ask_kernel(uintptr_t address, size_t size) {
    return page_is_there(page_of(address)) && page_is_there(page_of(address + size - 1));
}
