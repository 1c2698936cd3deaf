#include "analysis/fit/endings.h"

/* A free, by the request that comes next. Scratch memory counts as neither. */
struct ending {
    uint32_t request;
    uint32_t next;       /* the number of requests, if none comes */
    uint32_t frees_left; /* before that */
};

struct endings {
    struct ending *items;
    size_t count, capacity;
};

static struct endings endings_of(const struct fit_run *run) {
    struct endings endings = {0};
    struct ending ending = {.next = (uint32_t)run->requests.count};
    for (size_t i = run->moves.count; i-- > 0;) {
        const struct move *move = &run->moves.items[i];
        if (run->requests.items[move->request].is_scratch)
            continue;
        if (move->is_free) {
            ending.request = move->request;
            vec_push(&endings, ending);
            ending.frees_left++;
        } else {
            ending = (struct ending){.next = move->request};
        }
    }
    return endings;
}

static bool could_be_partners(const struct fit_run *ours, uint32_t our_index, const struct fit_run *theirs,
                              uint32_t their_index, const struct scaling *scaling) {
    const struct request *our = &ours->requests.items[our_index], *their = &theirs->requests.items[their_index];
    if (our->has_stack && their->has_stack && our->line != their->line)
        return false;
    return scaling_power(scaling, our->bytes, their->bytes) >= 0 || our->line == their->line;
}

static void pair_with_their_frees(const struct fit_run *ours, const struct endings *our_endings,
                                  const struct fit_run *theirs, const struct scaling *scaling, uint32_t *partners) {
    struct endings their_endings = endings_of(theirs);
    struct map freed_at = {0};
    vec_each (ending, &their_endings)
        map_put(&freed_at, hash_step(hash_step(0, ending->next), ending->frees_left), (uint64_t)ending->request + 1);
    vec_each (ending, our_endings) {
        if (ending->request >= ours->older_count || partners[ending->request] != NO_PARTNER)
            continue;
        uint64_t their_next = ending->next < ours->requests.count ? partners[ending->next] : theirs->requests.count;
        uint64_t found = map_get(&freed_at, hash_step(hash_step(0, their_next), ending->frees_left));
        if (found && could_be_partners(ours, ending->request, theirs, (uint32_t)(found - 1), scaling))
            partners[ending->request] = (uint32_t)(found - 1);
    }
    map_free(&freed_at);
    vec_free(&their_endings);
}

static uint64_t ending_kind(const struct fit_run *run, const struct ending *ending) {
    uint64_t next = ending->next < run->requests.count ? request_kind(&run->requests.items[ending->next]) : 0;
    return hash_step(hash_step(next, ending->frees_left), run->requests.items[ending->request].bytes);
}

/* Where their history begins later than ours, a block that is freed in the same way in a later step stands in. */
static void borrow_from_like_frees(const struct fit_run *ours, const struct endings *endings, uint32_t *partners) {
    struct map lent = {0};
    vec_each (ending, endings)
        if (partners[ending->request] != NO_PARTNER)
            map_put(&lent, ending_kind(ours, ending), (uint64_t)partners[ending->request] + 1);
    vec_each (ending, endings) {
        if (ending->request >= ours->older_count || partners[ending->request] != NO_PARTNER)
            continue;
        uint64_t partner = map_get(&lent, ending_kind(ours, ending));
        if (partner)
            partners[ending->request] = (uint32_t)(partner - 1);
    }
    map_free(&lent);
}

void endings_pair(const struct fit_run *ours, const struct fit_run *theirs, const struct scaling *scaling,
                  uint32_t *partners) {
    if (!ours->older_count)
        return;
    struct endings endings = endings_of(ours);
    pair_with_their_frees(ours, &endings, theirs, scaling, partners);
    borrow_from_like_frees(ours, &endings, partners);
    vec_free(&endings);
}
