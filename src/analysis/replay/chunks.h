/* The pieces into which the model cuts its memory, and sets that keep them in order. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

enum chunk_state {
    CHUNK_HOLE,
    CHUNK_USED,
    CHUNK_GAP,     /* addresses of an expandable segment that have no memory behind them */
    CHUNK_STRETCH, /* not a piece: all the holes and gaps between two used chunks, if one of them is a gap */
};

TAILQ_HEAD(chunk_list, chunk);

struct chunk {
    uint64_t address, size_bytes;
    enum chunk_state state;
    struct bin *bin;
    struct chunk *before, *after; /* its neighbours in its segment */

    /* Of its segment. */
    uint64_t base;
    uint64_t page_bytes; /* 0 unless it is expandable */
    uint32_t serial;
    uint32_t age; /* its place in the order of their making, where that breaks ties */

    /* While it is a hole that could go back to the driver. */
    struct chunk_list *idle_list;
    TAILQ_ENTRY(chunk) idle_links;
    uint64_t idle_since;

    /* While it is in a set. */
    struct chunk *lower, *higher;
    uint64_t priority, largest_bytes;
};

/* A set holds chunks of one state: holes by size, and the others by address. A chunk's size and address may not change
 * while it is in one. Each call takes logarithmic time. A zeroed set is empty. */
struct chunk_set {
    struct chunk *root;
};

void chunk_set_add(struct chunk_set *set, struct chunk *chunk);
void chunk_set_remove(struct chunk_set *set, const struct chunk *chunk);

/* These give NULL if there is no such chunk. The key need not be in the set. */
struct chunk *chunk_set_before(const struct chunk_set *set, const struct chunk *key);
struct chunk *chunk_set_from(const struct chunk_set *set, const struct chunk *key);
struct chunk *chunk_set_after(const struct chunk_set *set, const struct chunk *key);
/* The first, in the set's order, that is at least this large. */
struct chunk *chunk_set_first_fit(const struct chunk_set *set, uint64_t size_bytes);
