#include "capture/stacks/recall.h"

#define READS_STACK __attribute__((no_sanitize("address", "thread")))
#define AT_ROOT UINT32_MAX

/* Where a search ended: in `path`, whose first `matched` words the stack has. */
struct position {
    uint32_t path, matched;
};

static uint64_t fork_key(uint32_t fork, uintptr_t value) {
    return hash_step(fork, 0) ^ value;
}

static uint32_t path_from(const struct recall *recall, uint32_t fork, uintptr_t value) {
    if (fork != AT_ROOT && recall->values[fork] == value)
        return recall->owners[fork];
    uint32_t path = (uint32_t)map_get(&recall->forks, fork_key(fork, value));
    /* With the fork the same, equal keys mean equal values. */
    return path && recall->fork_of[path] == fork ? path : 0;
}

static inline READS_STACK uintptr_t word_at(const uintptr_t *start, uint32_t place) {
    return *(const uintptr_t *)((const char *)start + place);
}

/* Each word is read only once all before it have matched, and so only where an unwind would read. */
static inline READS_STACK struct position search(const struct recall *recall, const uintptr_t *start, uint32_t path) {
    if (recall->paths[path].start != start && !(path = path_from(recall, AT_ROOT, (uintptr_t)start)))
        return (struct position){0};
    for (size_t at = 0;; at++) {
        const uint32_t first = recall->paths[path].first, count = recall->paths[path].count,
                       *places = recall->places + first;
        const uintptr_t *values = recall->values + first;
#pragma GCC unroll 8
        for (; at < count; at++)
            if (word_at(start, places[at]) != values[at])
                break;
        uint32_t other = at < count ? path_from(recall, recall->forks_at[first + at], word_at(start, places[at])) : 0;
        if (!other)
            return (struct position){path, (uint32_t)at};
        path = other;
    }
}

READS_STACK uint32_t recall_find(const struct recall *recall, const uintptr_t *start, uint32_t guess) {
    struct position found = search(recall, start, guess);
    return found.matched == recall->paths[found.path].count ? found.path : 0;
}

READS_STACK uint32_t recall_add(struct recall *recall, const uintptr_t *start, const struct unwinder *unwinder) {
    uint32_t count = (uint32_t)unwinder->read_count, first = recall->word_count, path = recall->path_count + 1;
    if (path == RECALL_PATHS || first + count > RECALL_WORDS) {
        recall->refusals++;
        return 0;
    }
    struct position known = search(recall, start, 0);
    const struct known_path *older = &recall->paths[known.path];
    if (known.matched >= count || (known.path && known.matched == older->count))
        return 0;
    for (uint32_t at = 0; at < count; at++) {
        uintptr_t place = (uintptr_t)unwinder->reads[at] - (uintptr_t)start;
        if (place > UINT32_MAX)
            return 0;
        recall->places[first + at] = (uint32_t)place;
        recall->values[first + at] = *unwinder->reads[at];
        recall->owners[first + at] = (uint16_t)path;
        recall->forks_at[first + at] =
            known.path && at <= known.matched ? recall->forks_at[older->first + at] : first + at;
    }
    uint32_t fork = recall->fork_of[path] = known.path ? recall->forks_at[first + known.matched] : AT_ROOT;
    if (!map_try_put(&recall->forks,
                     fork_key(fork, known.path ? recall->values[first + known.matched] : (uintptr_t)start), path))
        return 0;
    recall->paths[path] = (struct known_path){start, first, count};
    recall->word_count += count;
    return ++recall->path_count;
}

void recall_clear(struct recall *recall) {
    map_free(&recall->forks);
    recall->path_count = recall->word_count = recall->refusals = 0;
}
