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

static bool is_small(uint64_t pool) {
    return pool & 1;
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
    bool is_above = in_order(&probe->key, node) <= 0;
    *(is_above ? probe->above : probe->below) = (struct chunk *)node;
    return is_above ? -1 : 1;
}

static void **tree_for(struct allocator *allocator, const struct chunk *chunk) {
    return chunk->state == CHUNK_FREE ? &allocator->free_tree : &allocator->unmapped_tree;
}

/* The first in the key's pool that is not before the key; or with `downwards`, the last that is. */
static struct chunk *seek(struct allocator *allocator, struct chunk key, bool downwards) {
    struct chunk *below = NULL, *above = NULL;
    tfind(&(struct probe){key, &below, &above}, tree_for(allocator, &key), note_neighbours);
    struct chunk *found = downwards ? below : above;
    return found && found->pool == key.pool ? found : NULL;
}

static struct chunk *next_listed(struct allocator *allocator, struct chunk key) {
    key.address++;
    return seek(allocator, key, false);
}

static void list(struct allocator *allocator, struct chunk *chunk) {
    if (!tsearch(chunk, tree_for(allocator, chunk), in_order))
        out_of_memory();
}

static struct chunk *unlist(struct allocator *allocator, struct chunk *chunk) {
    tdelete(chunk, tree_for(allocator, chunk), in_order);
    return chunk;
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
        chunk->address = unlist(allocator, before)->address;
        chunk->size_bytes += before->size_bytes;
        if ((chunk->before = before->before))
            chunk->before->after = chunk;
        drop_chunk(allocator, before);
    }
    if (after && after->state == chunk->state) {
        chunk->size_bytes += unlist(allocator, after)->size_bytes;
        if ((chunk->after = after->after))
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
    return round_up(size_bytes, (UINT64_C(1) << (63 - __builtin_clzll(size_bytes))) / divisions);
}

static bool is_oversize(const struct allocator *allocator, uint64_t size_bytes) {
    return allocator->settings.max_split_bytes && size_bytes >= allocator->settings.max_split_bytes;
}

static uint64_t room_to_grow(const struct chunk *chunk) {
    return chunk->size_bytes + (chunk->after && chunk->after->state == CHUNK_UNMAPPED ? chunk->after->size_bytes : 0);
}

static struct chunk *best_hole(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    struct chunk *best = seek(allocator, (struct chunk){.size_bytes = size_bytes, .pool = pool}, false), *next;
    while (best && best->is_expandable && (next = next_listed(allocator, *best)) &&
           room_to_grow(next) < room_to_grow(best))
        best = next;
    if (!best || (is_oversize(allocator, size_bytes) ? best->size_bytes >= size_bytes + LARGE_SEGMENT
                                                     : is_oversize(allocator, best->size_bytes)))
        return NULL;
    return best;
}

static bool has_room(const struct chunk *chunk, uint64_t size_bytes) {
    uint64_t room = 0;
    for (; chunk && chunk->state != CHUNK_USED && room < size_bytes; chunk = chunk->after)
        room += chunk->size_bytes;
    return room >= size_bytes;
}

/* Maps pages at the lowest address where holes and unmapped ranges together are long enough. */
static struct chunk *expand(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    struct chunk *start = NULL, *gap = seek(allocator, (struct chunk){.pool = pool, .state = CHUNK_UNMAPPED}, false);
    for (; gap; gap = next_listed(allocator, *gap)) {
        start = gap->before && gap->before->state == CHUNK_FREE ? gap->before : gap;
        if (has_room(start, size_bytes))
            break;
    }
    if (!gap) {
        uint64_t space = round_up(ADDRESS_SPACE + size_bytes, LARGE_SEGMENT);
        start = new_chunk(allocator, (struct chunk){new_address(allocator, space), space, pool, .state = CHUNK_UNMAPPED,
                                                    .is_expandable = true});
        list(allocator, start);
    }
    while (start->state == CHUNK_UNMAPPED || start->size_bytes < size_bytes) {
        gap = start->state == CHUNK_UNMAPPED ? start : start->after;
        uint64_t lacking = size_bytes - (gap == start ? 0 : start->size_bytes);
        uint64_t mapped = LESSER(round_up(lacking, page_bytes(pool)), gap->size_bytes);
        if (!allocator_reserve(allocator, mapped))
            return NULL;
        if (unlist(allocator, gap)->size_bytes > mapped)
            list(allocator, cut(allocator, gap, mapped));
        gap->state = CHUNK_FREE;
        start = merge_and_list(allocator, gap);
    }
    return start;
}

static struct chunk *new_segment(struct allocator *allocator, uint64_t pool, uint64_t address, uint64_t size_bytes) {
    allocator->segments_made += allocator->prefers_older;
    return merge_and_list(
        allocator, new_chunk(allocator, (struct chunk){address, size_bytes, pool, .age = allocator->segments_made}));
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
        drop_chunk(allocator, unlist(allocator, hole));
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
    struct chunk *pages = unlist(allocator, hole);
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
    struct chunk *hole = seek(allocator, key, false);
    for (hole = hole ? hole : seek(allocator, key, true);
         hole && is_oversize(allocator, hole->size_bytes) && reserved - allocator->reserved_bytes < enough;
         hole = seek(allocator, key, true)) {
        key = *hole;
        release(allocator, hole);
    }
    return reserved - allocator->reserved_bytes >= enough;
}

static bool is_worth_a_hole(const struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    return is_small(pool) || allocator->settings.expandable ? size_bytes >= LEAST_BLOCK : size_bytes > MOST_SMALL_BLOCK;
}

struct chunk *allocator_take(struct allocator *allocator, uint64_t pool, uint64_t size_bytes) {
    if (size_bytes > MOST_REQUEST)
        return NULL;
    size_bytes = rounded(allocator, size_bytes);
    pool = pool * 2 + (size_bytes <= MOST_SMALL_BLOCK);
    struct chunk *chunk = best_hole(allocator, pool, size_bytes);
    if (!chunk)
        chunk = grow(allocator, pool, size_bytes);
    if (!chunk && release_oversize(allocator, pool, size_bytes))
        chunk = grow(allocator, pool, size_bytes);
    if (!chunk) {
        allocator_empty_cache(allocator);
        if (!(chunk = grow(allocator, pool, size_bytes)))
            return NULL;
    }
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
    return new_segment(allocator, pool * 2 + small, address, size_bytes);
}

struct chunk *allocator_place(struct allocator *allocator, struct chunk **hole, uint64_t address, uint64_t size_bytes) {
    struct chunk *chunk = *hole;
    size_bytes = rounded(allocator, size_bytes);
    if (!chunk || address < chunk->address || address - chunk->address + size_bytes > chunk->size_bytes)
        return NULL;
    if (address > unlist(allocator, chunk)->address) {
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
    *hole = is_worth_a_hole(allocator, chunk->pool, chunk->size_bytes - size_bytes) ? cut(allocator, chunk, size_bytes)
                                                                                    : NULL;
    if (*hole)
        list(allocator, *hole);
    chunk->state = CHUNK_USED;
    return chunk;
}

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
