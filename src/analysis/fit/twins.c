#include "analysis/fit/twins.h"

/* Two blocks from one line can have the same size by chance, and then the requests before them tell them apart. */
enum { CONTEXT_REQUESTS = 3 };

static uint64_t twin_key(const struct fit_run *run, size_t index, size_t context) {
    uint64_t key = context ? run->requests.items[index].frees_before : 0;
    for (size_t i = index - LESSER(index, context); i <= index; i++)
        key = hash_step(key, request_kind(&run->requests.items[i]));
    return key;
}

static void lend(const struct fit_run *ours, uint32_t *partners, size_t context) {
    struct map lent = {0};
    for (size_t i = 0; i < ours->requests.count; i++) {
        uint64_t key = twin_key(ours, i, context);
        if (partners[i] != NO_PARTNER && !map_get(&lent, key))
            map_put(&lent, key, (uint64_t)partners[i] + 1);
    }
    for (size_t i = 0; i < ours->requests.count; i++) {
        uint64_t partner = partners[i] == NO_PARTNER ? map_get(&lent, twin_key(ours, i, context)) : 0;
        if (partner)
            partners[i] = (uint32_t)(partner - 1);
    }
    map_free(&lent);
}

void twins_lend(const struct fit_run *ours, uint32_t *partners) {
    lend(ours, partners, CONTEXT_REQUESTS);
    lend(ours, partners, 0);
}

/* Of one set of twins. */
struct vote {
    uint64_t largest_bytes; /* of their partners */
    uint32_t partner, for_largest, all;
};

void twins_correct(const struct fit_run *ours, const struct fit_run *theirs, const struct scaling *scaling,
                   uint32_t *partners) {
    struct vote *votes = xcalloc(ours->requests.count + 1, sizeof *votes);
    uint32_t *first_twins = xcalloc(ours->requests.count + 1, sizeof *first_twins);
    struct map firsts = {0};
    for (size_t i = 0; i < ours->requests.count; i++) {
        if (partners[i] == NO_PARTNER)
            continue;
        uint64_t key = twin_key(ours, i, CONTEXT_REQUESTS), bytes = theirs->requests.items[partners[i]].bytes;
        if (!map_get(&firsts, key))
            map_put(&firsts, key, i + 1);
        first_twins[i] = (uint32_t)(map_get(&firsts, key) - 1);
        struct vote *vote = &votes[first_twins[i]];
        if (bytes > vote->largest_bytes)
            *vote = (struct vote){bytes, partners[i], .all = vote->all};
        if (bytes == vote->largest_bytes)
            vote->for_largest++;
        vote->all++;
    }
    for (size_t i = 0; i < ours->requests.count; i++) {
        const struct vote *vote = &votes[first_twins[i]];
        if (partners[i] != NO_PARTNER && theirs->requests.items[partners[i]].bytes < vote->largest_bytes &&
            2 * vote->for_largest > vote->all &&
            scaling_power(scaling, ours->requests.items[i].bytes, vote->largest_bytes) >= 0)
            partners[i] = vote->partner;
    }
    map_free(&firsts);
    free(first_twins);
    free(votes);
}
