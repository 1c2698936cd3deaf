/* Whether a stopped thread can be borrowed to start another. That calls malloc and takes locks of libc's, so the thread
 * must not be in the middle of any of those. Other threads may be: they go on running, and will let go. */
#pragma once

#include "launch/attach/image.h"

/* Where a thread was stopped. */
struct thread_place {
    uint64_t stack_pointer, thread_pointer;
    bool is_waiting; /* in a system call that may wait for any time, which libc makes under none of those locks */
};

/* The numbers are a system call's, and its second and third arguments. */
bool safety_call_is_a_wait(long call, uint64_t second, uint64_t third);
/* Whether a stop makes that call fail with EINTR, where the kernel starts most calls again. */
bool safety_call_fails_at_stop(long call);
/* The thread must be stopped under our trace. */
bool safety_allows(const struct image *image, const struct mappings *mappings, pid_t thread, struct thread_place place);
