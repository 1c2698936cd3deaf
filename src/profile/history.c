#include "profile/history.h"

#include "base/numbers.h"

/* Returns its index. */
static inline size_t add_block(struct device *device, const struct block *block) {
    vec_push(&device->blocks, *block);
    vec_last(&device->blocks)->alloc_event = NO_EVENT;
    vec_last(&device->blocks)->free_event = NO_EVENT;
    return device->blocks.count - 1;
}

/* Member by member, since reading a whole struct that was just written in parts stalls the processor. */
static inline void add_event(struct device *device, const struct event *event, uint64_t subject) {
    vec_push(&device->events, (struct event){.time_ns = event->time_ns,
                                             .subject = (uint32_t)subject,
                                             .stack = event->stack,
                                             .thread = event->thread,
                                             .kind = event->kind});
}

/* For a block whose free the source lacks. */
static void end_block(struct history *history, struct device *device, int64_t time_ns, size_t index) {
    struct block *block = &device->blocks.items[index];
    history->contradictions++;
    map_take(&history->live, block->address);
    block->free_event = (uint32_t)device->events.count;
    add_event(device, &(struct event){.time_ns = time_ns, .kind = EVENT_FREE}, index);
}

struct block *history_block_event(struct history *history, struct device *device, const struct event *event,
                                  const struct block *block) {
    uint64_t live =
        event->kind == EVENT_FREE ? map_take(&history->live, block->address) : map_get(&history->live, block->address);
    if (live && event->kind == EVENT_ALLOC) {
        end_block(history, device, event->time_ns, live - 1);
        live = 0;
    }
    size_t index = live ? live - 1 : add_block(device, block);
    if (!live && event->kind != EVENT_FREE)
        map_put(&history->live, block->address, index + 1);
    if (event->kind == EVENT_ALLOC)
        device->blocks.items[index].alloc_event = (uint32_t)device->events.count;
    if (event->kind == EVENT_FREE)
        device->blocks.items[index].free_event = (uint32_t)device->events.count;
    add_event(device, event, index);
    return &device->blocks.items[index];
}

void history_segment_event(struct device *device, struct event event, struct segment segment) {
    vec_push(&device->segments, segment);
    add_event(device, &event, device->segments.count - 1);
}

void history_older_block(struct history *history, struct device *device, struct block block) {
    map_put(&history->live, block.address, add_block(device, &block) + 1);
}

void history_end_leftovers(struct history *history, struct device *device) {
    for (size_t i = 0; history->live.count && i < device->blocks.count; i++) {
        if (map_get(&history->live, device->blocks.items[i].address) == i + 1)
            end_block(history, device, vec_last(&device->events)->time_ns, i);
    }
}

struct block *history_final_block(struct history *history, struct device *device, struct block block) {
    uint64_t live = map_take(&history->live, block.address);
    size_t index = live ? live - 1 : add_block(device, &block);
    return &device->blocks.items[index];
}

void history_final_segment(struct history *history, struct segment segment) {
    reserve_add(&history->final_segments, segment);
}

void history_finish(struct history *history, struct device *device) {
    struct reserve *reserve = &history->final_segments;
    /* Undoing every event, from the last one back, turns the final segments into those at the start. */
    for (size_t i = device->events.count; i > 0; i--) {
        const struct event *event = &device->events.items[i - 1];
        if (event->kind == EVENT_SEGMENT_FREE) {
            reserve_add(reserve, device->segments.items[event->subject]);
        } else if (event->kind == EVENT_SEGMENT_ALLOC) {
            /* The final state often knows more of a segment than the event that made it. */
            struct segment *made = &device->segments.items[event->subject];
            const struct segment *final = reserve_find(reserve, made->address);
            if (final && !made->pool)
                made->pool = final->pool;
            if (final)
                made->flags |= final->flags;
            reserve_remove(reserve, made->address, made->size_bytes);
        }
    }
    struct segment_list at_start = reserve_list(reserve);
    vec_each (segment, &at_start) {
        segment->at_start = true;
        vec_push(&device->segments, *segment);
    }
    vec_free(&at_start);
    reserve_free(reserve);
    map_free(&history->live);
}

struct level level_at_start(const struct device *device) {
    struct level level = {0};
    vec_each (block, &device->blocks) {
        if (block->alloc_event != NO_EVENT)
            continue;
        level.live_bytes += block->size_bytes;
        if (block->flags & MEMORY_PLAIN)
            level.reserved_bytes += block->size_bytes;
    }
    vec_each (segment, &device->segments)
        if (segment->at_start)
            level.reserved_bytes += segment->size_bytes;
    return level;
}

size_t history_events_until(const struct device *device, int64_t time_ns) {
    return vec_count_up_to(&device->events, time_ns, time_ns);
}

enum { LEVELS_IN_GROUP = 32 };

/* The highest levels of the groups are the leaves, from `groups` on. Each node before them is the greater of nodes 2n
 * and 2n + 1. */
struct levels levels_build(const struct device *device) {
    size_t count = device->events.count + 1;
    struct levels levels = {.after = xrealloc(NULL, count, sizeof *levels.after),
                            .groups = count / LEVELS_IN_GROUP + 1};
    levels.tree = xcalloc(2 * levels.groups, sizeof *levels.tree);
    struct level level = level_at_start(device);
    for (size_t moment = 0; moment < count; moment++) {
        if (moment)
            level_apply(&level, device, &device->events.items[moment - 1]);
        levels.after[moment] = level.live_bytes;
        uint64_t *leaf = &levels.tree[levels.groups + moment / LEVELS_IN_GROUP];
        *leaf = GREATER(*leaf, level.live_bytes);
    }
    for (size_t node = levels.groups - 1; node; node--)
        levels.tree[node] = GREATER(levels.tree[2 * node], levels.tree[2 * node + 1]);
    return levels;
}

uint64_t levels_highest(const struct levels *levels, size_t first, size_t last) {
    uint64_t highest = 0;
    size_t end = last + 1;
    /* The levels at either edge that do not fill a group are looked at singly. */
    for (; first < end && first % LEVELS_IN_GROUP; first++)
        highest = GREATER(highest, levels->after[first]);
    for (; first < end && end % LEVELS_IN_GROUP; end--)
        highest = GREATER(highest, levels->after[end - 1]);
    size_t low = first / LEVELS_IN_GROUP + levels->groups, high = end / LEVELS_IN_GROUP + levels->groups;
    /* A node at either edge counts by itself if its sibling lies outside. The rest are covered by their parents. */
    while (low < high) {
        if (low % 2 == 1)
            highest = GREATER(highest, levels->tree[low]);
        if (high % 2 == 1)
            highest = GREATER(highest, levels->tree[high - 1]);
        low = (low + 1) / 2;
        high /= 2;
    }
    return highest;
}

void levels_free(struct levels *levels) {
    free(levels->after);
    free(levels->tree);
}
