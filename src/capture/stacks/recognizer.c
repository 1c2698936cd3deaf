#include "capture/stacks/recognizer.h"

#include "base/numbers.h"
#include "capture/stacks/bounds.h"

/* Paths that differ in where they start fork here, before their first word. */
#define AT_ROOT UINT32_MAX

/* Where a search ended: in `path`, whose first `matched` words the stack has. */
struct position {
    uint32_t path, matched;
};

static uint64_t fork_key(uint32_t fork, uintptr_t value) {
    return hash_step(fork, 0) ^ value;
}

static uint32_t path_from(const struct recognizer *recognizer, uint32_t fork, uintptr_t value) {
    if (fork != AT_ROOT && recognizer->values[fork] == value)
        return recognizer->owners[fork];
    uint32_t path = (uint32_t)map_get(&recognizer->forks, fork_key(fork, value));
    /* With the fork the same, equal keys mean equal values. */
    return path && recognizer->fork_of[path] == fork ? path : 0;
}

static inline READS_STACK uintptr_t word_at(const uintptr_t *start, uint32_t place) {
    return *(const uintptr_t *)((const char *)start + place);
}

/* Where a comparison of a path's words from `at` on must stop: just after the first that differs, or before the first
 * that is no longer there, as when a smaller fiber has taken the place of another. */
static NOT_INLINED READS_STACK size_t count_readable(const struct recognizer *recognizer, const struct known_path *path,
                                                     size_t at) {
    for (; at < path->count; at++) {
        uint32_t place = recognizer->places[path->first + at];
        if (!bounds_allow((uintptr_t)path->start + place, sizeof(uintptr_t)))
            return at;
        if (word_at(path->start, place) != recognizer->values[path->first + at])
            return at + 1;
    }
    return at;
}

/* Goes on from `at`. Each word is read only once all before it have matched, and so only where an unwind would read. */
static inline READS_STACK size_t count_matches(const struct recognizer *recognizer, const struct known_path *path,
                                               size_t at, size_t count) {
    const uintptr_t *start = path->start;
    const uint32_t *places = recognizer->places + path->first;
    const uintptr_t *values = recognizer->values + path->first;
    for (; at + 4 <= count; at += 4)
        if (word_at(start, places[at]) != values[at] || word_at(start, places[at + 1]) != values[at + 1] ||
            word_at(start, places[at + 2]) != values[at + 2] || word_at(start, places[at + 3]) != values[at + 3])
            break;
    while (at < count && word_at(start, places[at]) == values[at])
        at++;
    return at;
}

/* The first `at` words of `path` are known to match. */
static READS_STACK struct position search(const struct recognizer *recognizer, const uintptr_t *start, uint32_t path,
                                          size_t at) {
    if (recognizer->paths[path].start != start) {
        path = path_from(recognizer, AT_ROOT, (uintptr_t)start);
        if (!path)
            return (struct position){0};
    }
    for (;; at++) {
        const struct known_path *known = &recognizer->paths[path];
        const uint32_t first = known->first;
        size_t count = known->count;
        if (!bounds_hold((uintptr_t)start, known->reach_bytes))
            count = count_readable(recognizer, known, at);
        at = count_matches(recognizer, known, at, count);
        uint32_t other = 0;
        if (at < count)
            other =
                path_from(recognizer, recognizer->forks_at[first + at], word_at(start, recognizer->places[first + at]));
        if (!other)
            return (struct position){path, (uint32_t)at};
        path = other;
    }
}

static NOT_INLINED READS_STACK uint32_t find_from(const struct recognizer *recognizer, const uintptr_t *start,
                                                  uint32_t path, size_t at) {
    struct position found = search(recognizer, start, path, at);
    return found.matched == recognizer->paths[found.path].count ? found.path : 0;
}

READS_STACK uint32_t recognizer_find(const struct recognizer *recognizer, const uintptr_t *start, uint32_t guess) {
    bounds_begin(start);
    const struct known_path *known = &recognizer->paths[guess];
    size_t matched = 0;
    if (known->start == start && bounds_hold((uintptr_t)start, known->reach_bytes)) {
        matched = count_matches(recognizer, known, 0, known->count);
        if (matched == known->count)
            return guess;
    }
    return find_from(recognizer, start, guess, matched);
}

READS_STACK uint32_t recognizer_add(struct recognizer *recognizer, const uintptr_t *start,
                                    const struct unwinder *unwinder) {
    uint32_t count = (uint32_t)unwinder->read_count;
    uint32_t first = recognizer->word_count;
    uint32_t path = recognizer->path_count + 1;
    if (path == RECOGNIZER_PATHS || first + count > RECOGNIZER_WORDS) {
        recognizer->refusals++;
        return 0;
    }
    struct position known = search(recognizer, start, 0, 0);
    const struct known_path *older = &recognizer->paths[known.path];
    if (known.matched >= count || (known.path && known.matched == older->count))
        return 0;
    size_t reach_bytes = 0;
    for (uint32_t at = 0; at < count; at++) {
        uintptr_t place = (uintptr_t)unwinder->reads[at] - (uintptr_t)start;
        if (place > UINT32_MAX)
            return 0;
        reach_bytes = GREATER(reach_bytes, place + sizeof(uintptr_t));
        recognizer->places[first + at] = (uint32_t)place;
        recognizer->values[first + at] = *unwinder->reads[at];
        recognizer->owners[first + at] = (uint16_t)path;
        bool follows_older = known.path && at <= known.matched;
        recognizer->forks_at[first + at] = follows_older ? recognizer->forks_at[older->first + at] : first + at;
    }
    uint32_t fork = AT_ROOT;
    uintptr_t value = (uintptr_t)start;
    if (known.path) {
        fork = recognizer->forks_at[first + known.matched];
        value = recognizer->values[first + known.matched];
    }
    recognizer->fork_of[path] = fork;
    if (!map_try_put(&recognizer->forks, fork_key(fork, value), path))
        return 0;
    recognizer->paths[path] = (struct known_path){start, first, count, reach_bytes};
    recognizer->word_count += count;
    return ++recognizer->path_count;
}

void recognizer_clear(struct recognizer *recognizer) {
    map_free(&recognizer->forks);
    recognizer->path_count = recognizer->word_count = recognizer->refusals = 0;
}
