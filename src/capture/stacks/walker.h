/* Captures the calling thread's stack, with its script frames among the native ones. It takes no lock of the
 * recorder's, and writes nothing to the spool. */
#pragma once

#include "capture/stacks/guesses.h"
#include "capture/stacks/recognizer.h"
#include "capture/stacks/script.h"

/* One thread's. A zeroed one is empty. */
struct walker {
    uint64_t frames[SPOOL_MAX_FRAMES], stack_pointers[SPOOL_MAX_FRAMES + 1];
    struct unwinder unwinder;
    struct script_frame script_frames[SPOOL_MAX_FRAMES / 2];
    size_t script_count;
    /* A stack is a known path with its script frames. These give its copy in the spool, until `generation` changes. */
    uint64_t generation;
    struct map stack_refs;
    struct guesses guesses;
    struct recognizer recognizer;
};

/* A zeroed one is the unknown stack. */
struct captured_stack {
    spool_ref ref;             /* if it was recognized */
    size_t depth;              /* if it was not: this many of the walker's `frames` */
    uint64_t hash;             /* of those frames */
    uint64_t generation;       /* the loader's, when it was captured */
    struct stack_guess *guess; /* NULL if this thread cannot recognize it next time */
};

/* Fills a zeroed `stack` with that of the caller. */
void walker_capture(struct walker *walker, struct captured_stack *stack);
/* Says where the spool keeps a stack that was not recognized, so that next time it is. */
void walker_remember(struct walker *walker, const struct captured_stack *stack, spool_ref ref);
/* For when the spool that it refers to is gone. */
void walker_forget(struct walker *walker);

/* For all threads, from now on. `reader` must last. */
void walker_set_script_reader(const struct script_reader *reader);
/* Of one of the `script_frames` that the calling thread has just captured. */
void walker_describe_script_frame(const struct script_frame *frame, struct script_place *place);
