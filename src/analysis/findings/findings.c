#include "analysis/findings/findings.h"

#include "base/numbers.h"

static finder *const finders[FINDING_KINDS] = {
    [FINDING_OUT_OF_MEMORY] = find_out_of_memory,
    [FINDING_RESERVED] = find_reserved,
    [FINDING_LEAK] = find_leaks,
    [FINDING_CHURN] = find_churn,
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
    vec_sort(&found, by_weight);
    if (found.count)
        sorted.items = arena_copy(arena, found.items, found.count * sizeof *found.items);
    vec_free(&found);
    return sorted;
}

struct findings findings_of(const struct subject *subject) {
    struct findings found = {0};
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        finders[kind](subject, &found);
    return sorted_in(subject->arena, found);
}

bool findings_of_kind(const struct subject *subject, enum finding_kind kind, struct findings *findings) {
    struct findings found = {0};
    bool could_look = finders[kind](subject, &found);
    *findings = sorted_in(subject->arena, found);
    return could_look;
}
