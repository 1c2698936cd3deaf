#include "analysis/replay/heap.h"

#include "base/numbers.h"

void heap_init(struct heap *heap, bool prefers_older) {
    *heap = (struct heap){.prefers_older = prefers_older};
    TAILQ_INIT(&heap->garbage);
    TAILQ_INIT(&heap->idle);
}

void heap_free(struct heap *heap) {
    map_free(&heap->bins);
    arena_free(&heap->arena);
}

struct private_pool *heap_new_pool(struct heap *heap) {
    struct private_pool *pool = arena_array(&heap->arena, struct private_pool, 1);
    TAILQ_INIT(&pool->idle);
    return pool;
}

struct bin *heap_bin(struct heap *heap, struct private_pool *pool, uint64_t stream, bool is_small) {
    uint64_t key = hash_step(hash_step(hash_step(1, stream), (uintptr_t)pool), is_small);
    struct bin *bin = (struct bin *)(uintptr_t)map_get(&heap->bins, key);
    if (bin)
        return bin;
    bin = arena_array(&heap->arena, struct bin, 1);
    *bin = (struct bin){.pool = pool, .is_small = is_small};
    map_put(&heap->bins, key, (uintptr_t)bin);
    return bin;
}

static struct chunk *copy_of(struct heap *heap, const struct chunk *pattern) {
    struct chunk *chunk = heap->spare;
    if (chunk)
        heap->spare = chunk->after;
    else
        chunk = arena_array(&heap->arena, struct chunk, 1);
    *chunk = *pattern;
    return chunk;
}

static void drop(struct heap *heap, struct chunk *chunk) {
    chunk->after = heap->spare;
    heap->spare = chunk;
}

static bool is_gap(const struct chunk *chunk) {
    return chunk && chunk->state == CHUNK_GAP;
}

static bool is_whole_segment(const struct chunk *chunk) {
    return !chunk->before && !chunk->after;
}

/* Of an expandable segment's hole: the bytes before its first whole page, and those of all its whole pages. */
static uint64_t head_bytes(const struct chunk *hole) {
    uint64_t offset = hole->address - hole->base;
    return round_up(offset, hole->page_bytes) - offset;
}

static uint64_t whole_page_bytes(const struct chunk *hole) {
    if (hole->size_bytes < hole->page_bytes)
        return 0;
    return (hole->size_bytes - head_bytes(hole)) / hole->page_bytes * hole->page_bytes;
}

/* NULL if no part of the hole could go back to the driver. */
static struct chunk_list *idle_list_for(struct heap *heap, const struct chunk *hole) {
    bool is_idle = hole->page_bytes ? whole_page_bytes(hole) > 0 : is_whole_segment(hole);
    struct private_pool *pool = hole->bin->pool;
    if (!is_idle)
        return NULL;
    if (pool && !pool->is_released)
        return &pool->idle;
    if (pool || hole->bin->is_small || hole->page_bytes)
        return &heap->idle;
    return &heap->garbage;
}

/* A listed chunk is in its bin's set for its state. Its size, address and state may change only while it is not. */
static void list(struct heap *heap, struct chunk *chunk) {
    if (is_gap(chunk)) {
        chunk_set_add(&chunk->bin->gaps, chunk);
        return;
    }
    chunk_set_add(&chunk->bin->holes, chunk);
    chunk->idle_list = idle_list_for(heap, chunk);
    if (!chunk->idle_list)
        return;
    TAILQ_INSERT_TAIL(chunk->idle_list, chunk, idle_links);
    if (chunk->idle_list == &heap->garbage) {
        chunk->idle_since = heap->clock;
        heap->garbage_count++;
        heap->garbage_idle_since_sum += chunk->idle_since;
    }
}

static void unlist(struct heap *heap, struct chunk *chunk) {
    if (is_gap(chunk)) {
        chunk_set_remove(&chunk->bin->gaps, chunk);
        return;
    }
    chunk_set_remove(&chunk->bin->holes, chunk);
    if (!chunk->idle_list)
        return;
    TAILQ_REMOVE(chunk->idle_list, chunk, idle_links);
    if (chunk->idle_list == &heap->garbage) {
        heap->garbage_count--;
        heap->garbage_idle_since_sum -= chunk->idle_since;
    }
}

/* Leaves an unlisted chunk `size_bytes` long, and gives the rest, unlisted. */
static struct chunk *cut(struct heap *heap, struct chunk *chunk, uint64_t size_bytes) {
    struct chunk *rest = copy_of(heap, chunk);
    rest->address += size_bytes;
    rest->size_bytes -= size_bytes;
    rest->before = chunk;
    if (rest->after)
        rest->after->before = rest;
    chunk->after = rest;
    chunk->size_bytes = size_bytes;
    return rest;
}

/* Takes a part out of a listed chunk, and gives it unlisted. What lies on either side of it is listed again. */
static struct chunk *cut_out(struct heap *heap, struct chunk *chunk, uint64_t offset, uint64_t size_bytes) {
    unlist(heap, chunk);
    struct chunk *part = chunk;
    if (offset) {
        part = cut(heap, chunk, offset);
        list(heap, chunk);
    }
    if (part->size_bytes > size_bytes)
        list(heap, cut(heap, part, size_bytes));
    return part;
}

/* Lists an unlisted chunk, which swallows its neighbours of the same state. */
static void merge_and_list(struct heap *heap, struct chunk *chunk) {
    struct chunk *before = chunk->before;
    struct chunk *after = chunk->after;
    if (before && before->state == chunk->state) {
        unlist(heap, before);
        chunk->address = before->address;
        chunk->size_bytes += before->size_bytes;
        chunk->before = before->before;
        if (chunk->before)
            chunk->before->after = chunk;
        drop(heap, before);
    }
    if (after && after->state == chunk->state) {
        unlist(heap, after);
        chunk->size_bytes += after->size_bytes;
        chunk->after = after->after;
        if (chunk->after)
            chunk->after->before = chunk;
        drop(heap, after);
    }
    list(heap, chunk);
}

struct extent {
    uint64_t start, end;
};

static struct extent extent_of(const struct chunk *chunk) {
    return (struct extent){chunk->address, chunk->address + chunk->size_bytes};
}

/* The stretch is in the segment of `member`. */
static void add_stretch(struct heap *heap, const struct chunk *member, struct extent extent) {
    struct chunk *stretch = copy_of(heap, member);
    stretch->state = CHUNK_STRETCH;
    stretch->address = extent.start;
    stretch->size_bytes = extent.end - extent.start;
    chunk_set_add(&member->bin->stretches, stretch);
}

/* Removes the stretch that holds a chunk, and says where it lay. */
static struct extent take_stretch(struct heap *heap, const struct chunk *member) {
    struct chunk key = {.address = member->address + 1, .base = member->base, .serial = member->serial};
    struct chunk *stretch = chunk_set_before(&member->bin->stretches, &key);
    struct extent extent = extent_of(stretch);
    chunk_set_remove(&member->bin->stretches, stretch);
    drop(heap, stretch);
    return extent;
}

/* Since neighbouring holes are always merged, this says whether a hole lies in a stretch. */
static bool touches_gap(const struct chunk *hole) {
    return is_gap(hole->before) || is_gap(hole->after);
}

static struct chunk *new_segment(struct heap *heap, struct chunk pattern) {
    pattern.base = pattern.address;
    pattern.serial = ++heap->segments_made;
    pattern.age = heap->prefers_older ? pattern.serial : 0;
    struct chunk *chunk = copy_of(heap, &pattern);
    list(heap, chunk);
    return chunk;
}

struct chunk *heap_add_segment(struct heap *heap, struct bin *bin, uint64_t address, uint64_t size_bytes) {
    heap->reserved_bytes += size_bytes;
    return new_segment(heap,
                       (struct chunk){.address = address, .size_bytes = size_bytes, .state = CHUNK_HOLE, .bin = bin});
}

struct chunk *heap_add_range(struct heap *heap, struct bin *bin, uint64_t address, uint64_t size_bytes,
                             uint64_t page_bytes) {
    struct chunk pattern = {
        .address = address, .size_bytes = size_bytes, .state = CHUNK_GAP, .bin = bin, .page_bytes = page_bytes};
    struct chunk *gap = new_segment(heap, pattern);
    add_stretch(heap, gap, extent_of(gap));
    return gap;
}

struct chunk *heap_map(struct heap *heap, struct chunk *gap, uint64_t offset, uint64_t size_bytes) {
    struct chunk *hole = cut_out(heap, gap, offset, size_bytes);
    hole->state = CHUNK_HOLE;
    merge_and_list(heap, hole);
    heap->reserved_bytes += size_bytes;
    if (!touches_gap(hole))
        take_stretch(heap, hole);
    return hole;
}

struct chunk *heap_place_to_expand(const struct bin *bin, uint64_t size_bytes) {
    const struct chunk *stretch = chunk_set_first_fit(&bin->stretches, size_bytes);
    if (!stretch)
        return NULL;
    struct chunk *gap = chunk_set_from(&bin->gaps, stretch);
    return gap->address == stretch->address ? gap : gap->before;
}

void heap_use(struct heap *heap, struct chunk *hole, uint64_t size_bytes) {
    if (touches_gap(hole)) {
        struct extent stretch = take_stretch(heap, hole);
        if (is_gap(hole->before))
            add_stretch(heap, hole, (struct extent){stretch.start, hole->address});
        if (is_gap(hole->after))
            add_stretch(heap, hole, (struct extent){hole->address + size_bytes, stretch.end});
    }
    cut_out(heap, hole, 0, size_bytes)->state = CHUNK_USED;
}

void heap_give(struct heap *heap, struct chunk *used) {
    struct chunk *hole = used;
    hole->state = CHUNK_HOLE;
    merge_and_list(heap, hole);
    if (!touches_gap(hole))
        return;
    struct extent stretch = extent_of(hole);
    if (is_gap(hole->before))
        stretch.start = take_stretch(heap, hole->before).start;
    if (is_gap(hole->after))
        stretch.end = take_stretch(heap, hole->after).end;
    add_stretch(heap, hole, stretch);
}

static void unmap_pages(struct heap *heap, struct chunk *hole) {
    uint64_t size_bytes = whole_page_bytes(hole);
    if (!touches_gap(hole))
        add_stretch(heap, hole, extent_of(hole));
    struct chunk *gap = cut_out(heap, hole, head_bytes(hole), size_bytes);
    gap->state = CHUNK_GAP;
    merge_and_list(heap, gap);
    heap->reserved_bytes -= size_bytes;
    /* PyTorch gives back the addresses of a segment that has no pages left. */
    if (is_whole_segment(gap)) {
        take_stretch(heap, gap);
        unlist(heap, gap);
        drop(heap, gap);
    }
}

void heap_release(struct heap *heap, struct chunk *hole) {
    if (!hole->idle_list)
        return;
    if (hole->page_bytes) {
        unmap_pages(heap, hole);
        return;
    }
    heap->reserved_bytes -= hole->size_bytes;
    unlist(heap, hole);
    drop(heap, hole);
}

static void release_all(struct heap *heap, struct chunk_list *holes) {
    while (!TAILQ_EMPTY(holes))
        heap_release(heap, TAILQ_FIRST(holes));
}

void heap_release_idle(struct heap *heap) {
    release_all(heap, &heap->garbage);
    release_all(heap, &heap->idle);
}

void heap_end_pool(struct heap *heap, struct private_pool *pool, bool at_once) {
    if (at_once)
        release_all(heap, &pool->idle);
    pool->is_released = true;
    while (!TAILQ_EMPTY(&pool->idle)) {
        struct chunk *hole = TAILQ_FIRST(&pool->idle);
        unlist(heap, hole);
        list(heap, hole);
    }
}
