#include "capture/stacks/guesses.h"

#include "base/hash.h"
#include "capture/hook.h"

NOT_INLINED void guesses_correct(struct guesses *guesses, uint64_t key, uint32_t path) {
    uint64_t hash = hash_step(0, guesses->history);
    uint32_t series = (uint32_t)(hash >> 32);
    uint16_t *bucket = &guesses->by_series[hash % GUESS_BUCKETS];
    if (guesses->all[*bucket].key != key || guesses->all[*bucket].series != series) {
        /* Once all are in use, the oldest gives way. The first stays empty, and so stands for no guess. */
        guesses->newest = guesses->newest % (STACK_GUESSES - 1) + 1;
        guesses->all[guesses->newest] = (struct stack_guess){.key = key, .series = series, .path = (uint16_t)path};
        *bucket = guesses->newest;
    }
    guesses->all[guesses->latest].next = *bucket;
}
