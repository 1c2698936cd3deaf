/* What the recorder keeps for each thread. */
#pragma once

#include "base/error.h"
#include "base/quick_clock.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/walker.h"

/* The driver's latest refusal to one of this thread's pools. */
struct refusal {
    uint64_t time_ns; /* 0 if there is none */
    struct failed_allocation failure;
    char detail[512];
};

/* What the driver has just given to a framework on this thread, which has yet to report the segment. */
struct supply {
    uint64_t driver_ns;
    bool holds_back_sample; /* taken now, a sample of the device would count that memory as another's */
    uint64_t sampled_bytes;
};

/* Too large for thread-local storage. An ended thread's is handed on, with all that its unwinder has learnt. */
struct workspace {
    struct workspace *next_spare;
    struct error error;
    char growing_pool[128];
    uint64_t grown_address;
    struct refusal refusal;
    struct supply supply;
    struct free_receipt returned_segment; /* a framework reports that before it calls the driver */
    uint64_t scratch[64];
    struct walker walker;
};

struct thread {
    struct workspace *workspace;
    int *errno_place; /* since each use of errno is a call into libc */
    uint32_t id;
    /* Through the public API, recorded or not. With one count, each call would wait for the store of the one before. */
    uint32_t range_pushes, range_pops;
    uint32_t open_ranges; /* those of its ranges that the spool holds */
    bool inside;          /* in the recorder: a signal handler or a hooked allocator must not enter it again */
    bool grows_pool;
    struct quick_clock clock;
};

extern THREAD_LOCAL struct thread this_thread;

/* `on_exit` runs in each thread that has used the recorder, as it ends. */
void thread_init(void (*on_exit)(void));
void thread_forked(void);

struct workspace *thread_make_workspace(void);

/* NULL if there is no memory. Also sets `id` and `errno_place`. */
static inline struct workspace *thread_workspace(void) {
    return this_thread.workspace ? this_thread.workspace : thread_make_workspace();
}
