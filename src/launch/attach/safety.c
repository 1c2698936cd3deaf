#include "launch/attach/safety.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/numbers.h"
#include "base/text.h"

/* For the stub, a call of malloc, and a signal handler on top of those. */
#define STACK_ROOM_BYTES (48 * KIB)

/* A thread starts in two of libc's functions. A third means that it is ending, or that the process is. */
enum { STARTING_FRAMES = 2, MOST_FRAMES = 4096 };

static bool is_among(long call, const long *calls, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (calls[i] == call)
            return true;
    return false;
}

/* From signal(7). The calls on sockets do so only where the socket has a timeout. */
bool safety_call_fails_at_stop(long call) {
    enum { EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426 };
    static const long calls[] = {
#ifdef SYS_epoll_wait
        SYS_epoll_wait,
#endif
        SYS_epoll_pwait,  EPOLL_PWAIT2, IO_URING_ENTER, SYS_rt_sigtimedwait, SYS_semop,   SYS_semtimedop,
        SYS_io_getevents, SYS_accept,   SYS_accept4,    SYS_recvfrom,        SYS_recvmsg, SYS_recvmmsg,
        SYS_sendto,       SYS_sendmsg,  SYS_read,       SYS_readv,           SYS_write,   SYS_writev};
    return is_among(call, calls, COUNT_OF(calls));
}

bool safety_call_is_a_wait(long call, uint64_t second, uint64_t third) {
    static const long calls[] = {
#ifdef SYS_poll
        SYS_poll,  SYS_select,   SYS_pause,
#endif
        SYS_ppoll, SYS_pselect6, SYS_nanosleep,     SYS_clock_nanosleep,
        SYS_wait4, SYS_waitid,   SYS_rt_sigsuspend, SYS_restart_syscall};
    if (call != SYS_futex)
        return is_among(call, calls, COUNT_OF(calls)) || safety_call_fails_at_stop(call);
    /* A lock that others wait for has the value 2, and it may be one of libc's own. */
    int operation = (int)second & FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT_BITSET || (operation == FUTEX_WAIT && (uint32_t)third != 2);
}

/* Only a thread's own stack has a known end. A coroutine's may be a small piece of the heap. */
static bool has_room_on_stack(const struct mappings *mappings, struct thread_place place) {
    const struct mapping *stack = mapping_at(mappings, place.stack_pointer);
    if (!stack || place.stack_pointer - stack->start < STACK_ROOM_BYTES)
        return false;
    if (text_is(stack->path, "[stack]"))
        return true;
    /* libc keeps a thread's own data at the top of its stack. */
    return place.thread_pointer > place.stack_pointer && place.thread_pointer < stack->end;
}

/* A safe stack has libc's functions at its two ends only. Between them, libc would be calling back. */
struct frames {
    const struct image *image;
    size_t count;
    size_t inner_libc, outer_libc, after_outer_libc;
    bool is_unsafe;
};

static int look_at_frame(Dwfl_Frame *frame, void *argument) {
    struct frames *frames = argument;
    Dwarf_Addr address = 0;
    bool was_interrupted = false;
    bool is_known = dwfl_frame_pc(frame, &address, &was_interrupted);
    enum code_owner owner = image_owner_of(frames->image, was_interrupted ? address : address - 1);
    bool is_under_signal_handler = was_interrupted && frames->count;
    if (!is_known || is_under_signal_handler || owner == CODE_OF_LOADER || owner == CODE_OF_ALLOCATOR ||
        frames->count == MOST_FRAMES) {
        frames->is_unsafe = true;
        return DWARF_CB_ABORT;
    }
    if (owner == CODE_OF_LIBC && frames->inner_libc == frames->count)
        frames->inner_libc++;
    else if (owner == CODE_OF_LIBC && !frames->after_outer_libc)
        frames->outer_libc++;
    else if (frames->outer_libc)
        frames->after_outer_libc++;
    frames->count++;
    return DWARF_CB_OK;
}

bool safety_allows(const struct image *image, const struct mappings *mappings, pid_t thread,
                   struct thread_place place) {
    if (!has_room_on_stack(mappings, place) || (image->program_has_allocator && !place.is_waiting))
        return false;
    struct frames frames = {.image = image};
    if (dwfl_getthread_frames(image->session, thread, look_at_frame, &frames) != 0 || frames.is_unsafe)
        return false;
    /* The program's entry point is outside libc. */
    size_t entry_frames = thread == image->pid ? 1 : 0;
    bool reaches_start = frames.outer_libc && frames.outer_libc <= STARTING_FRAMES;
    return reaches_start && frames.after_outer_libc == entry_frames && (place.is_waiting || !frames.inner_libc);
}
