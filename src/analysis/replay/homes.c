#include "analysis/replay/homes.h"

#include "frameworks/pytorch_calls.h"
#include "profile/pools.h"
#include "profile/reserve.h"

/* How a segment went back to the driver. */
struct ending {
    bool is_given_back;
    stack_id deleted_at; /* if neither a request nor empty_cache() did that; else 0 */
};

struct finder {
    const struct profile *profile;
    const struct device *device;
    bool is_expandable;
    struct homes homes;
    VEC(struct seen_pool) pools;
    struct map latest_blocks; /* a stream -> the latest block on it + 1; kept only if the run has failures */
    /* These three are only for assuming pools. */
    struct ending *endings;   /* for each segment that was taken */
    struct map capture_pools; /* a stream on which a graph was captured -> its pool */
    struct map deleted_pools; /* where a MemPool was deleted -> its pool */
    struct reserve held;      /* its segments need no stack, so that member holds their index in the device */
};

static uint32_t add_pool(struct finder *finder, bool is_of_graph) {
    vec_push(&finder->pools, (struct seen_pool){.is_of_graph = is_of_graph});
    return (uint32_t)finder->pools.count - 1;
}

static uint32_t pool_named(struct finder *finder, text_id name) {
    uint64_t known = map_get(&finder->homes.named_pools, name);
    if (known)
        return (uint32_t)known - 1;
    uint32_t pool = DEFAULT_POOL;
    if (pool_is_private(finder->profile, name))
        pool = add_pool(finder, pool_private_id(finder->profile, name).of_graph != 0);
    map_put(&finder->homes.named_pools, name, pool + 1);
    return pool;
}

static bool begins_capture(const struct finder *finder, stack_id stack) {
    return pytorch_steering_call(finder->profile, stack) == STEERS_CAPTURE_BEGIN;
}

static void note_ending(struct finder *finder, struct reserve *given_back, uint32_t index) {
    const struct segment *segment = &finder->device->segments.items[index];
    const struct segment *gone = reserve_find(given_back, segment->address);
    if (!gone)
        return;
    /* Unless PyTorch is asked for every context, a segment goes back under the stack at which it was taken. */
    stack_id deleted_at = gone->stack == segment->stack ? 0 : gone->stack;
    finder->endings[index] = (struct ending){.is_given_back = true, .deleted_at = deleted_at};
    reserve_remove(given_back, segment->address, segment->size_bytes);
}

/* Goes through the history from its end, so that each segment is met after its giving back. */
static void find_endings(struct finder *finder) {
    const struct device *device = finder->device;
    struct reserve given_back = {0};
    stack_id next_request = 0;
    for (size_t i = device->events.count; i > 0; i--) {
        const struct event *event = &device->events.items[i - 1];
        if (event->kind == EVENT_ALLOC || event->kind == EVENT_FAILURE)
            next_request = event->stack;
        if (event->kind == EVENT_SEGMENT_ALLOC)
            note_ending(finder, &given_back, event->subject);
        if (event->kind != EVENT_SEGMENT_FREE)
            continue;
        struct segment gone = device->segments.items[event->subject];
        bool is_explained =
            event->stack == next_request || pytorch_steering_call(finder->profile, event->stack) == STEERS_EMPTY_CACHE;
        gone.stack = is_explained ? 0 : event->stack;
        reserve_add(&given_back, gone);
    }
    reserve_free(&given_back);
}

/* A pool that was deleted before the end leaves no name. But torch.cuda.graph captures on a stream of its own, which
 * shows by the small blocks that it allocates there as the first capture begins. And a MemPool gives its segments back
 * at the line that deletes it. */
static uint32_t assumed_pool(struct finder *finder, uint32_t index) {
    const struct segment *segment = &finder->device->segments.items[index];
    const struct ending *ending = &finder->endings[index];
    if (!ending->is_given_back || begins_capture(finder, segment->stack))
        return DEFAULT_POOL;
    uint32_t pool = (uint32_t)map_get(&finder->capture_pools, segment->stream);
    if (pool == DEFAULT_POOL && ending->deleted_at) {
        if (!map_get(&finder->deleted_pools, ending->deleted_at))
            map_put(&finder->deleted_pools, ending->deleted_at, add_pool(finder, false));
        pool = (uint32_t)map_get(&finder->deleted_pools, ending->deleted_at);
    }
    if (pool != DEFAULT_POOL)
        finder->homes.has_assumed_pools = true;
    return pool;
}

static void note_capture(struct finder *finder, const struct block *block) {
    if (block->stream && !map_get(&finder->capture_pools, block->stream) && begins_capture(finder, block->stack))
        map_put(&finder->capture_pools, block->stream, add_pool(finder, true));
}

static void take_segment(struct finder *finder, uint32_t index) {
    const struct segment *segment = &finder->device->segments.items[index];
    uint32_t pool = pool_named(finder, segment->pool);
    if (pool == DEFAULT_POOL && finder->endings)
        pool = assumed_pool(finder, index);
    if (pool != DEFAULT_POOL && finder->is_expandable && !(segment->flags & MEMORY_MAPPED))
        finder->pools.items[pool].has_own_allocator = true;
    finder->homes.pool_of_segment[index] = pool;
    struct segment held = *segment;
    held.stack = index;
    reserve_add(&finder->held, held);
}

static uint32_t segment_at(const struct finder *finder, uint64_t address) {
    const struct segment *held = reserve_find(&finder->held, address);
    return held ? held->stack : NO_HOME;
}

static uint32_t pool_at(struct finder *finder, text_id name, uint32_t segment) {
    uint32_t pool = pool_named(finder, name);
    return pool == DEFAULT_POOL && segment != NO_HOME ? finder->homes.pool_of_segment[segment] : pool;
}

static void give_segment_back(struct finder *finder, uint32_t index) {
    const struct segment *gone = &finder->device->segments.items[index];
    uint32_t home = segment_at(finder, gone->address);
    finder->homes.segment_given_back[index] = home;
    finder->homes.pool_of_segment[index] = pool_at(finder, gone->pool, home);
    reserve_remove(&finder->held, gone->address, gone->size_bytes);
}

static void place_block(struct finder *finder, uint32_t index) {
    const struct block *block = &finder->device->blocks.items[index];
    uint32_t home = segment_at(finder, block->address);
    uint32_t pool = pool_at(finder, block->pool, home);
    finder->homes.segment_of_block[index] = home;
    finder->homes.pool_of_block[index] = pool;
    if (home != NO_HOME && finder->device->segments.items[home].address != block->address)
        finder->pools.items[pool].has_split = true;
    if (finder->endings)
        note_capture(finder, block);
    if (finder->device->failures.count && block->alloc_event != NO_EVENT)
        map_put(&finder->latest_blocks, block->stream, (uint64_t)index + 1);
}

/* A failure does not name its pool. A capture has its stream to itself, so a request there is taken to be in the pool
 * of the one before it, or in a new graph's if that one began the capture. */
static uint32_t pool_of_failure(struct finder *finder, const struct failure *failure) {
    uint64_t latest = map_get(&finder->latest_blocks, failure->stream);
    if (!failure->stream || !latest)
        return DEFAULT_POOL;
    const struct block *block = &finder->device->blocks.items[latest - 1];
    uint32_t pool = finder->homes.pool_of_block[latest - 1];
    if (pool == DEFAULT_POOL && begins_capture(finder, block->stack))
        return add_pool(finder, true);
    return pool;
}

static void follow_history(struct finder *finder) {
    const struct device *device = finder->device;
    for (uint32_t i = 0; i < device->segments.count; i++)
        if (device->segments.items[i].at_start)
            take_segment(finder, i);
    for (uint32_t i = 0; i < device->blocks.count; i++)
        if (device->blocks.items[i].alloc_event == NO_EVENT)
            place_block(finder, i);
    vec_each (event, &device->events) {
        uint32_t subject = event->subject;
        if (event->kind == EVENT_ALLOC)
            place_block(finder, subject);
        else if (event->kind == EVENT_SEGMENT_ALLOC)
            take_segment(finder, subject);
        else if (event->kind == EVENT_SEGMENT_FREE)
            give_segment_back(finder, subject);
        else if (event->kind == EVENT_FAILURE)
            finder->homes.pool_of_failure[subject] = pool_of_failure(finder, &device->failures.items[subject]);
    }
}

struct homes homes_find(const struct profile *profile, const struct device *device, bool is_expandable,
                        bool assumes_pools, struct arena *arena) {
    struct finder finder = {.profile = profile, .device = device, .is_expandable = is_expandable};
    if (assumes_pools) {
        finder.endings = arena_array(arena, struct ending, device->segments.count + 1);
        find_endings(&finder);
    }
    struct homes *homes = &finder.homes;
    homes->pool_of_block = arena_array(arena, uint32_t, device->blocks.count + 1);
    homes->segment_of_block = arena_array(arena, uint32_t, device->blocks.count + 1);
    homes->pool_of_segment = arena_array(arena, uint32_t, device->segments.count + 1);
    homes->segment_given_back = arena_array(arena, uint32_t, device->segments.count + 1);
    homes->pool_of_failure = arena_array(arena, uint32_t, device->failures.count + 1);
    add_pool(&finder, false);
    follow_history(&finder);
    homes->pool_count = (uint32_t)finder.pools.count;
    homes->pools = arena_copy(arena, finder.pools.items, finder.pools.count * sizeof *finder.pools.items);
    vec_free(&finder.pools);
    map_free(&finder.capture_pools);
    map_free(&finder.deleted_pools);
    map_free(&finder.latest_blocks);
    reserve_free(&finder.held);
    return *homes;
}
