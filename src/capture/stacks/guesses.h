/* Guesses a thread's next stack from the dozen before it. In a loop that is nearly always right, and a right guess
 * spares the recognizer its search and the walker a look-up. A wrong one costs only time. */
#pragma once

#include "format/spool.h"

enum { STACK_GUESSES = 4096, GUESS_BUCKETS = 4 * STACK_GUESSES };

/* A stack, as it came after one series of others. They are made in the order of their use, so a loop reads them from
 * adjacent memory. */
struct stack_guess {
    uint64_t key; /* of its path with its script frames */
    /* These two are hints for the tables: the account that its event was last posted to, and where that lies. */
    const void *account;
    uint32_t account_index;
    spool_ref ref;   /* 0 until the spool is known to have it */
    uint32_t series; /* a hash of the stacks up to this one */
    uint16_t path;
    uint16_t next; /* the guess that last followed */
};

/* A zeroed one is empty. */
struct guesses {
    uint64_t history; /* the latest keys, each shifted further than the one after it, until it drops out */
    uint16_t latest, newest;
    struct stack_guess all[STACK_GUESSES];
    uint16_t by_series[GUESS_BUCKETS];
};

static inline struct stack_guess *guesses_next(struct guesses *guesses) {
    return &guesses->all[guesses->all[guesses->latest].next];
}

/* For guesses_follow. Makes the next guess one with this key. */
void guesses_correct(struct guesses *guesses, uint64_t key, uint32_t path);

/* Notes the stack that has come, and gives the guess that stands for it. */
static inline struct stack_guess *guesses_follow(struct guesses *guesses, uint64_t key, uint32_t path) {
    enum { SHIFT = 5 };
    guesses->history = (guesses->history << SHIFT) ^ key;
    if (__builtin_expect(guesses_next(guesses)->key != key, 0))
        guesses_correct(guesses, key, path);
    guesses->latest = guesses->all[guesses->latest].next;
    return &guesses->all[guesses->latest];
}
