#include "analysis/findings/findings.h"

#include <string.h>

#include "base/numbers.h"

static finder *const finders[FINDING_KINDS] = {
    [FINDING_OUT_OF_MEMORY] = find_out_of_memory,
    [FINDING_RESERVED] = find_reserved,
    [FINDING_LEAK] = find_leaks,
    [FINDING_CHURN] = find_churn,
    [FINDING_WAITING] = find_waiting,
};

static int by_weight(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    if ((a->kind == FINDING_OUT_OF_MEMORY) != (b->kind == FINDING_OUT_OF_MEMORY))
        return a->kind == FINDING_OUT_OF_MEMORY ? -1 : 1;
    if (a->bytes != b->bytes)
        return ORDER(b->bytes, a->bytes);
    return a->site != b->site ? ORDER(a->site, b->site) : ORDER(a->kind, b->kind);
}

/* Frees `found`. */
static struct findings sorted_in(struct arena *arena, struct findings found) {
    struct findings sorted = {.count = found.count};
    memcpy(sorted.could_not_look, found.could_not_look, sizeof sorted.could_not_look);
    vec_sort(&found, by_weight);
    if (found.count)
        sorted.items = arena_copy(arena, found.items, found.count * sizeof *found.items);
    vec_free(&found);
    return sorted;
}

/* A leak's blocks pin segments, and a tensor that keeps growing leaves its old ones behind. */
static bool follows_from_leak(const struct finding *finding, const struct findings *all) {
    if (finding->kind != FINDING_RESERVED)
        return false;
    vec_each (leak, all)
        if (leak->kind == FINDING_LEAK && leak_is_at(&leak->leak, finding->site))
            return finding->reserved.cause != RESERVED_BY_CACHE || !cache_dwarfs_leak(finding->bytes, leak->bytes);
    return false;
}

/* One cause is one finding. A device has one about reserved memory at most. */
static void drop_repeats(struct findings *found) {
    vec_each (finding, found) {
        if (follows_from_leak(finding, found)) {
            *finding = *vec_last(found);
            found->count--;
            return;
        }
    }
}

struct findings findings_of(const struct subject *subject) {
    struct findings found = {0};
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        found.could_not_look[kind] = !finders[kind](subject, &found);
    drop_repeats(&found);
    return sorted_in(subject->arena, found);
}

bool findings_of_kind(const struct subject *subject, enum finding_kind kind, struct findings *findings) {
    struct findings found = {0};
    bool could_look = finders[kind](subject, &found);
    *findings = sorted_in(subject->arena, found);
    return could_look;
}
