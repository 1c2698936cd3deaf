/* Recognizes a stack that this thread has unwound before, without unwinding it.
 *
 * An unwind is a series of reads from the stack, each at a place that follows from the values before it. So if those
 * places hold the same values again, an unwind would give the same frames, whatever alloca or recursion have done. */
#pragma once

#include "capture/stacks/unwind.h"

enum { CACHE_LINE_BYTES = 64 };
enum { RECOGNIZER_WORDS = 1 << 18, RECOGNIZER_PATHS = RECOGNIZER_WORDS / 16 };

/* One series of reads. Paths that start alike form a tree. They are numbered from 1, and 0 means none. */
struct known_path {
    const uintptr_t *start;
    uint32_t first, count; /* of its words */
    size_t reach_bytes;    /* all of them lie within this many bytes from the start */
};

/* A zeroed one is empty. */
struct recognizer {
    uint32_t path_count, word_count, refusals;
    struct map forks; /* a word and another value for it -> the path that has that value */
    struct known_path paths[RECOGNIZER_PATHS];
    uintptr_t values[RECOGNIZER_WORDS];
    uint32_t places[RECOGNIZER_WORDS];   /* in bytes from the start */
    uint32_t forks_at[RECOGNIZER_WORDS]; /* the same word in the oldest path that has all the words before it */
    uint16_t owners[RECOGNIZER_WORDS];   /* the path that each word belongs to */
    uint32_t fork_of[RECOGNIZER_PATHS];  /* the word at which a path leaves an older one */
};

static inline void recognizer_prefetch(const struct recognizer *recognizer, uint32_t path) {
    const struct known_path *known = &recognizer->paths[path];
    enum { VALUES_IN_LINE = CACHE_LINE_BYTES / sizeof(uintptr_t) };
    for (size_t at = known->first; at < known->first + known->count; at += 2 * VALUES_IN_LINE) {
        __builtin_prefetch(recognizer->places + at);
        __builtin_prefetch(recognizer->values + at);
        __builtin_prefetch(recognizer->values + at + VALUES_IN_LINE);
    }
}

/* Any `guess` from 0 to `path_count` gives the same answer; the right one gives it sooner. */
uint32_t recognizer_find(const struct recognizer *recognizer, const uintptr_t *start, uint32_t guess);
/* Remembers the unwind that has just followed a failed find, if it can. */
uint32_t recognizer_add(struct recognizer *recognizer, const uintptr_t *start, const struct unwinder *unwinder);

/* Whether it is full of paths that are no longer the thread's, and so should be cleared. */
static inline bool recognizer_is_stale(const struct recognizer *recognizer) {
    return recognizer->refusals > 16 * RECOGNIZER_PATHS;
}

void recognizer_clear(struct recognizer *recognizer);
