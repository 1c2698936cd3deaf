#include "analysis/replay/allocator.h"

#include <search.h>

#include "base/numbers.h"

#define LEAST_BLOCK UINT64_C(512)
#define MOST_SMALL_BLOCK MIB
#define SMALL_SEGMENT (2 * MIB)
#define LARGE_SEGMENT (20 * MIB)
#define LEAST_OWN_SEGMENT (10 * MIB)
#define ADDRESS_SPACE (UINT64_C(1) << 44)
/* Larger requests, such as negative sizes, fit nowhere, and would overflow when they are rounded. */
#define MOST_REQUEST (UINT64_C(1) << 50)
#define INVENTED_BASE (UINT64_C(1) << 60)

/* Each of the caller's pools is two here: one for small blocks, and one for large. */
static uint64_t pool_by_size(uint64_t callers_pool, bool small) {
    return callers_pool * 2 + (small ? 1 : 0);
}

static bool is_small(uint64_t pool) {
    return pool % 2 == 1;
}

static uint64_t page_bytes(uint64_t pool) {
    return is_small(pool) ? SMALL_SEGMENT : LARGE_SEGMENT;
}

/* Holes are ordered by size, so that the first that fits is the best; unmapped ranges by address alone. */
static int in_order(const void *left, const void *right) {
    const struct chunk *a = left, *b = right;
    if (a->pool != b->pool)
        return ORDER(a->pool, b->pool);
    if (a->state == CHUNK_FREE && a->size_bytes != b->size_bytes)
        return ORDER(a->size_bytes, b->size_bytes);
    return a->age != b->age ? ORDER(a->age, b->age) : ORDER(a->address, b->address);
}

struct probe {
    struct chunk key;
    struct chunk **below, **above;
};

/* tfind has no lower bound, but the last nodes that its descent passes on either side are the key's neighbours. */
static int note_neighbours(const void *key, const void *node) {
    const struct probe *probe = key;
    if (in_order(&probe->key, node) <= 0) {
        *probe->above = (struct chunk *)node;
        return -1;
    }
    *probe->below = (struct chunk *)node;
    return 1;
}

static void **tree_for(struct allocator *allocator, const struct chunk *chunk) {
    return chunk->state == CHUNK_FREE ? &allocator->free_tree : &allocator->unmapped_tree;
}

struct neighbours {
    struct chunk *below, *above;
};

/* In the key's pool: the last chunk that is before the key, and the first that is not. Either may be NULL. */
static struct neighbours neighbours_of(struct allocator *allocator, struct chunk key) {
    struct neighbours found = {0};
    struct probe probe = {.key = key, .below = &found.below, .above = &found.above};
    tfind(&probe, tree_for(allocator, &key), note_neighbours);
    if (found.below && found.below->pool != key.pool)
        found.below = NULL;
    if (found.above && found.above->pool != key.pool)
        found.above = NULL;
    return found;
}

static struct chunk *next_listed(struct allocator *allocator, struct chunk key) {
    key.address++;
    return neighbours_of(allocator, key).above;
}

/* A listed chunk is in the tree for its state. Its size, address and state may change only while it is unlisted. */
static void list(struct allocator *allocator, struct chunk *chunk) {
    if (!tsearch(chunk, tree_for(allocator, chunk), in_order))
        out_of_memory();
}

static void unlist(struct allocator *allocator, struct chunk *chunk) {
    tdelete(chunk, tree_for(allocator, chunk), in_order);
}

static struct chunk *new_chunk(struct allocator *allocator, struct chunk value) {
    struct chunk *chunk = allocator->spare;
    if (chunk) {
        allocator->spare = chunk->after;
    } else {
        chunk = xcalloc(1, sizeof *chunk);
        vec_push(&allocator->all, chunk); // NOLINT(bugprone-sizeof-expression)
    }
    *chunk = value;
    return chunk;
}

static void drop_chunk(struct allocator *allocator, struct chunk *chunk) {
    *chunk = (struct chunk){.after = allocator->spare, .state = CHUNK_USED};
    allocator->spare = chunk;
}

/* Leaves an unlisted chunk `size_bytes` long, and gives the rest, unlisted. */
static struct chunk *cut(struct allocator *allocator, struct chunk *chunk, uint64_t size_bytes) {
    struct chunk *rest = new_chunk(allocator, *chunk);
    rest->address += size_bytes;
    rest->size_bytes -= size_bytes;
    rest->before = chunk;
    if (rest->after)
        rest->after->before = rest;
    chunk->after = rest;
    chunk->size_bytes = size_bytes;
    return rest;
}

/* Lists an unlisted chunk, which swallows its neighbours of the same state. */
static struct chunk *merge_and_list(struct allocator *allocator, struct chunk *chunk) {
    struct chunk *before = chunk->before, *after = chunk->after;
    if (before && before->state == chunk->state) {
        unlist(allocator, before);
        chunk->address = before->address;
        chunk->size_bytes += before->size_bytes;
        chunk->before = before->before;
        if (chunk->before)
            chunk->before->after = chunk;
        drop_chunk(allocator, before);
    }
    if (after && after->state == chunk->state) {
        unlist(allocator, after);
        chunk->size_bytes += after->size_bytes;
        chunk->after = after->after;
        if (chunk->after)
            chunk->after->before = chunk;
        drop_chunk(allocator, after);
    }
    list(allocator, chunk);
    return chunk;
}

bool allocator_reserve(struct allocator *allocator, uint64_t size_bytes) {
    if (size_bytes > MOST_REQUEST ||
        (allocator->capacity_bytes && allocator->reserved_bytes + size_bytes > allocator->capacity_bytes))
        return false;
    allocator->reserved_bytes += size_bytes;
    allocator->peak_reserved_bytes = GREATER(allocator->peak_reserved_bytes, allocator->reserved_bytes);
    return true;
}

static uint64_t new_address(struct allocator *allocator, uint64_t size_bytes) {
    uint64_t address = allocator->next_address ? allocator->next_address : INVENTED_BASE + allocator->invented_bytes;
    allocator->invented_bytes += size_bytes;
    allocator->next_address = 0;
    return address;
}

static uint64_t rounded(const struct allocator *allocator, uint64_t size_bytes) {
    uint64_t divisions = allocator->settings.divisions;
    if (divisions < 2 || size_bytes <= LEAST_BLOCK * divisions)
        return round_up(GREATER(size_bytes, 1), LEAST_BLOCK);
    uint64_t power_of_two_below = UINT64_C(1) << (63 - __builtin_clzll(size_bytes));
    return round_up(size_bytes, power_of_two_below / divisions);
}

static bool is_oversize(const struct allocator *allocator, uint64_t size_bytes) {
    return allocator->settings.max_split_bytes && size_bytes >= allocator->settings.max_split_bytes;
}

static uint64_t room_to_grow(const struct chunk *chunk) {
    return chunk->size_bytes + (chunk->after && chunk->after->state == CHUNK_UNMAPPED ? chunk->after->size_bytes : 0);
}

static struct chunk *best_hole(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    struct chunk *best = neighbours_of(allocator, (struct chunk){.size_bytes = size_bytes, .pool = pool}).above;
    if (!best)
        return NULL;
    /* An expandable hole counts as large as it could grow, so a larger one that cannot grow may be the better fit. */
    while (best->is_expandable) {
        struct chunk *next = next_listed(allocator, *best);
        if (!next || room_to_grow(next) >= room_to_grow(best))
            break;
        best = next;
    }
    /* An oversize hole is never split, so it goes only to an oversize request that nearly fills it. */
    if (is_oversize(allocator, size_bytes))
        return best->size_bytes < size_bytes + LARGE_SEGMENT ? best : NULL;
    return is_oversize(allocator, best->size_bytes) ? NULL : best;
}

static bool has_room(const struct chunk *chunk, uint64_t size_bytes) {
    uint64_t room = 0;
    for (; chunk && chunk->state != CHUNK_USED && room < size_bytes; chunk = chunk->after)
        room += chunk->size_bytes;
    return room >= size_bytes;
}

/* The lowest chunk from which holes and unmapped ranges together are long enough, in a new address range if need be. */
static struct chunk *place_to_expand(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    struct chunk *gap = neighbours_of(allocator, (struct chunk){.pool = pool, .state = CHUNK_UNMAPPED}).above;
    for (; gap; gap = next_listed(allocator, *gap)) {
        struct chunk *start = gap->before && gap->before->state == CHUNK_FREE ? gap->before : gap;
        if (has_room(start, size_bytes))
            return start;
    }
    uint64_t space = round_up(ADDRESS_SPACE + size_bytes, LARGE_SEGMENT);
    struct chunk *range = new_chunk(allocator, (struct chunk){.address = new_address(allocator, space),
                                                              .size_bytes = space,
                                                              .pool = pool,
                                                              .state = CHUNK_UNMAPPED,
                                                              .is_expandable = true});
    list(allocator, range);
    return range;
}

/* Maps pages until there is a hole of this size. */
static struct chunk *expand(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    struct chunk *start = place_to_expand(allocator, pool, size_bytes);
    while (start->state == CHUNK_UNMAPPED || start->size_bytes < size_bytes) {
        struct chunk *gap = start->state == CHUNK_UNMAPPED ? start : start->after;
        uint64_t lacking = size_bytes - (gap == start ? 0 : start->size_bytes);
        uint64_t mapped = LESSER(round_up(lacking, page_bytes(pool)), gap->size_bytes);
        if (!allocator_reserve(allocator, mapped))
            return NULL;
        unlist(allocator, gap);
        if (gap->size_bytes > mapped)
            list(allocator, cut(allocator, gap, mapped));
        gap->state = CHUNK_FREE;
        start = merge_and_list(allocator, gap);
    }
    return start;
}

static struct chunk *new_segment(struct allocator *allocator, uint64_t pool, uint64_t address, uint64_t size_bytes) {
    /* Otherwise all segments have the same age, and the address breaks ties. */
    if (allocator->prefers_older)
        allocator->segments_made++;
    struct chunk segment = {
        .address = address, .size_bytes = size_bytes, .pool = pool, .age = allocator->segments_made};
    return merge_and_list(allocator, new_chunk(allocator, segment));
}

static struct chunk *grow(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    if (allocator->settings.expandable)
        return expand(allocator, pool, size_bytes);
    uint64_t bytes = size_bytes < LEAST_OWN_SEGMENT ? page_bytes(pool) : round_up(size_bytes, SMALL_SEGMENT);
    if (!allocator_reserve(allocator, bytes))
        return NULL;
    return new_segment(allocator, pool, new_address(allocator, bytes), bytes);
}

/* Gives the driver a hole that is a whole segment, or the whole pages of one that is expandable. */
static void release(struct allocator *allocator, struct chunk *hole) {
    if (!hole->is_expandable) {
        if (hole->before || hole->after)
            return;
        allocator->reserved_bytes -= hole->size_bytes;
        unlist(allocator, hole);
        drop_chunk(allocator, hole);
        return;
    }
    const struct chunk *edge = hole;
    while (edge->before && edge->before->state != CHUNK_UNMAPPED)
        edge = edge->before;
    uint64_t page = page_bytes(hole->pool), offset = hole->address - edge->address;
    uint64_t head = round_up(offset, page) - offset;
    if (hole->size_bytes < head + page)
        return;
    uint64_t whole = (hole->size_bytes - head) / page * page;
    unlist(allocator, hole);
    struct chunk *pages = hole;
    if (head) {
        pages = cut(allocator, hole, head);
        list(allocator, hole);
    }
    if (pages->size_bytes > whole)
        list(allocator, cut(allocator, pages, whole));
    allocator->reserved_bytes -= whole;
    pages->state = CHUNK_UNMAPPED;
    merge_and_list(allocator, pages);
}

void allocator_empty_cache(struct allocator *allocator) {
    for (size_t i = 0; i < allocator->all.count; i++)
        if (allocator->all.items[i]->state == CHUNK_FREE)
            release(allocator, allocator->all.items[i]);
}

/* With max_split_size_mb, oversize holes go first: one that is large enough, or else several, from the largest. */
static bool release_oversize(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    if (!allocator->settings.max_split_bytes || allocator->settings.expandable)
        return false;
    struct chunk key = {.size_bytes = GREATER(size_bytes, allocator->settings.max_split_bytes), .pool = pool};
    uint64_t enough = key.size_bytes, reserved = allocator->reserved_bytes;
    struct neighbours nearest = neighbours_of(allocator, key);
    struct chunk *hole = nearest.above ? nearest.above : nearest.below;
    while (hole && is_oversize(allocator, hole->size_bytes) && reserved - allocator->reserved_bytes < enough) {
        key = *hole;
        release(allocator, hole);
        hole = neighbours_of(allocator, key).below;
    }
    return reserved - allocator->reserved_bytes >= enough;
}

static bool is_worth_a_hole(const struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    if (is_small(pool) || allocator->settings.expandable)
        return size_bytes >= LEAST_BLOCK;
    return size_bytes > MOST_SMALL_BLOCK;
}

struct chunk *allocator_take(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    if (size_bytes > MOST_REQUEST)
        return NULL;
    size_bytes = rounded(allocator, size_bytes);
    pool = pool_by_size(pool, size_bytes <= MOST_SMALL_BLOCK);
    struct chunk *chunk = best_hole(allocator, pool, size_bytes);
    if (!chunk)
        chunk = grow(allocator, pool, size_bytes);
    if (!chunk && release_oversize(allocator, pool, size_bytes))
        chunk = grow(allocator, pool, size_bytes);
    if (!chunk) {
        allocator_empty_cache(allocator);
        chunk = grow(allocator, pool, size_bytes);
    }
    if (!chunk)
        return NULL;
    unlist(allocator, chunk);
    if (is_worth_a_hole(allocator, pool, chunk->size_bytes - size_bytes) &&
        (chunk->is_expandable || !is_oversize(allocator, size_bytes)))
        list(allocator, cut(allocator, chunk, size_bytes));
    chunk->state = CHUNK_USED;
    return chunk;
}

void allocator_give(struct allocator *allocator, struct chunk *chunk) {
    chunk->state = CHUNK_FREE;
    merge_and_list(allocator, chunk);
}

struct chunk *allocator_add_segment(struct allocator *allocator, uint64_t pool, bool small, uint64_t address,
                                    uint64_t size_bytes) {
    allocator->reserved_bytes += size_bytes;
    return new_segment(allocator, pool_by_size(pool, small), address, size_bytes);
}

struct chunk *allocator_place(struct allocator *allocator, struct chunk **hole, uint64_t address, uint64_t size_bytes) {
    struct chunk *chunk = *hole;
    size_bytes = rounded(allocator, size_bytes);
    if (!chunk || address < chunk->address || address - chunk->address + size_bytes > chunk->size_bytes)
        return NULL;
    unlist(allocator, chunk);
    if (address > chunk->address) {
        struct chunk *gap = chunk;
        chunk = cut(allocator, gap, address - gap->address);
        /* No hole is that short, so it is the unsplit tail of the block before. */
        if (gap->before && !is_worth_a_hole(allocator, gap->pool, gap->size_bytes)) {
            gap->before->size_bytes += gap->size_bytes;
            gap->before->after = chunk;
            chunk->before = gap->before;
            drop_chunk(allocator, gap);
        } else {
            list(allocator, gap);
        }
    }
    *hole = NULL;
    if (is_worth_a_hole(allocator, chunk->pool, chunk->size_bytes - size_bytes)) {
        *hole = cut(allocator, chunk, size_bytes);
        list(allocator, *hole);
    }
    chunk->state = CHUNK_USED;
    return chunk;
}

/* For tdestroy: the chunks are freed through `all`. */
static void keep(void *chunk) {
    (void)chunk;
}

void allocator_free(struct allocator *allocator) {
    tdestroy(allocator->free_tree, keep);
    tdestroy(allocator->unmapped_tree, keep);
    for (size_t i = 0; i < allocator->all.count; i++)
        free(allocator->all.items[i]);
    vec_free(&allocator->all);
}
