/* A set is a treap in which each node knows the largest size below it. That finds the lowest stretch of addresses that
 * is long enough without trying each, which neither tsearch nor base/ordered.h can do. */
#include "analysis/replay/chunks.h"

#include "base/hash.h"
#include "base/numbers.h"

/* Two segments can have one address, in a damaged file or in a replay that has left the recording's path. Their serial
 * numbers keep them apart. */
static int order_of_holes(const struct chunk *a, const struct chunk *b) {
    if (a->size_bytes != b->size_bytes)
        return ORDER(a->size_bytes, b->size_bytes);
    if (a->age != b->age)
        return ORDER(a->age, b->age);
    if (a->address != b->address)
        return ORDER(a->address, b->address);
    return ORDER(a->serial, b->serial);
}

static int order(const struct chunk *a, const struct chunk *b) {
    if (a->state == CHUNK_HOLE)
        return order_of_holes(a, b);
    if (a->base != b->base)
        return ORDER(a->base, b->base);
    if (a->serial != b->serial)
        return ORDER(a->serial, b->serial);
    return ORDER(a->address - a->base, b->address - b->base);
}

static uint64_t largest_in(const struct chunk *tree) {
    return tree ? tree->largest_bytes : 0;
}

static struct chunk *measured(struct chunk *tree) {
    uint64_t below_bytes = GREATER(largest_in(tree->lower), largest_in(tree->higher));
    tree->largest_bytes = GREATER(tree->size_bytes, below_bytes);
    return tree;
}

/* Shares a tree out into the chunks before the key and those after it. */
static void split(struct chunk *tree, const struct chunk *key, struct chunk **lower, struct chunk **higher) {
    if (!tree) {
        *lower = NULL;
        *higher = NULL;
    } else if (order(tree, key) < 0) {
        split(tree->higher, key, &tree->higher, higher);
        *lower = measured(tree);
    } else {
        split(tree->lower, key, lower, &tree->lower);
        *higher = measured(tree);
    }
}

static struct chunk *joined(struct chunk *lower, struct chunk *higher) {
    if (!lower || !higher)
        return lower ? lower : higher;
    if (lower->priority > higher->priority) {
        lower->higher = joined(lower->higher, higher);
        return measured(lower);
    }
    higher->lower = joined(lower, higher->lower);
    return measured(higher);
}

void chunk_set_add(struct chunk_set *set, struct chunk *chunk) {
    chunk->priority = hash_step(hash_step(chunk->serial, chunk->address), 0);
    struct chunk **link = &set->root;
    while (*link && (*link)->priority > chunk->priority) {
        struct chunk *above = *link;
        above->largest_bytes = GREATER(above->largest_bytes, chunk->size_bytes);
        link = order(chunk, above) < 0 ? &above->lower : &above->higher;
    }
    split(*link, chunk, &chunk->lower, &chunk->higher);
    *link = measured(chunk);
}

static struct chunk *without(struct chunk *tree, const struct chunk *chunk) {
    if (!tree)
        return NULL;
    if (tree == chunk)
        return joined(tree->lower, tree->higher);
    if (order(chunk, tree) < 0)
        tree->lower = without(tree->lower, chunk);
    else
        tree->higher = without(tree->higher, chunk);
    return measured(tree);
}

void chunk_set_remove(struct chunk_set *set, const struct chunk *chunk) {
    set->root = without(set->root, chunk);
}

struct chunk *chunk_set_before(const struct chunk_set *set, const struct chunk *key) {
    struct chunk *found = NULL;
    for (struct chunk *at = set->root; at;) {
        if (order(at, key) < 0) {
            found = at;
            at = at->higher;
        } else {
            at = at->lower;
        }
    }
    return found;
}

struct chunk *chunk_set_from(const struct chunk_set *set, const struct chunk *key) {
    struct chunk *found = NULL;
    for (struct chunk *at = set->root; at;) {
        if (order(at, key) >= 0) {
            found = at;
            at = at->lower;
        } else {
            at = at->higher;
        }
    }
    return found;
}

struct chunk *chunk_set_after(const struct chunk_set *set, const struct chunk *key) {
    struct chunk *found = NULL;
    for (struct chunk *at = set->root; at;) {
        if (order(at, key) > 0) {
            found = at;
            at = at->lower;
        } else {
            at = at->higher;
        }
    }
    return found;
}

struct chunk *chunk_set_first_fit(const struct chunk_set *set, uint64_t size_bytes) {
    struct chunk *at = set->root;
    while (at) {
        if (at->lower && at->lower->largest_bytes >= size_bytes)
            at = at->lower;
        else if (at->size_bytes >= size_bytes)
            break;
        else
            at = at->higher;
    }
    return at;
}
