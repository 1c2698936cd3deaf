/* What the recorder keeps for each thread. */
#pragma once

#include "base/error.h"
#include "capture/recorder/recorder.h"
#include "capture/stacks/recall.h"

enum { STACK_GUESSES = 4096 };

/* The stack that last came after the same stack, with the same script frames. In a loop it is nearly always right. */
struct stack_guess {
    uint64_t key;
    uint32_t path;
    spool_ref ref;
};

/* Too large for thread-local storage. An ended thread's is handed on, with all that its unwinder has learnt. */
struct workspace {
    struct workspace *next_spare;
    struct error error;
    char growing_pool[128];
    uint64_t grown_address;
    uint64_t refused_ns;
    char refusal_detail[512];
    struct failed_allocation refusal; /* the driver's latest, if it was to a pool */
    uint64_t scratch[64];
    uint64_t frames[SPOOL_MAX_FRAMES], stack_pointers[SPOOL_MAX_FRAMES + 1];
    struct unwinder unwinder;
    /* A stack is a known path with its script frames. These give its copy in the spool, until `generation` changes. */
    struct map stack_refs;
    struct stack_guess guesses[STACK_GUESSES];
    uint64_t generation, latest_key;
    size_t script_count;
    struct script_frame script_frames[SPOOL_MAX_FRAMES / 2];
    struct recall recall;
};

struct thread {
    struct workspace *workspace;
    uint32_t id;
    /* Through the public API, recorded or not. With one count, each call would wait for the store of the one before. */
    uint32_t range_pushes, range_pops;
    uint32_t open_ranges; /* those of its ranges that the spool holds */
    bool inside;          /* in the recorder: a signal handler or a hooked allocator must not enter it again */
    bool grows_pool;
};

extern THREAD_LOCAL struct thread this_thread;

/* `on_exit` runs in each thread that has used the recorder, as it ends. */
void thread_init(void (*on_exit)(void));
void thread_forked(void);

struct workspace *thread_make_workspace(void);
void thread_forget_stacks(struct workspace *workspace);

/* NULL if there is no memory. Also sets this_thread.id. */
static inline struct workspace *thread_workspace(void) {
    return this_thread.workspace ? this_thread.workspace : thread_make_workspace();
}
