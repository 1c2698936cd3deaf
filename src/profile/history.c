#include "profile/history.h"

#include "base/numbers.h"

static uint64_t add_block(struct device *device, struct block block) {
    block.alloc_event = block.free_event = NO_EVENT;
    vec_push(&device->blocks, block);
    return device->blocks.count;
}

static void add_event(struct device *device, struct event event, uint64_t subject) {
    event.subject = (uint32_t)subject;
    vec_push(&device->events, event);
}

static void end_block(struct history *history, struct device *device, struct event event, uint64_t place) {
    struct block *block = &device->blocks.items[place - 1];
    map_take(&history->live, block->address);
    block->free_event = (uint32_t)device->events.count;
    event.kind = EVENT_FREE;
    add_event(device, event, place - 1);
}

struct block *history_block_event(struct history *history, struct device *device, struct event event,
                                  struct block block) {
    uint64_t place = map_get(&history->live, block.address);
    if (place && event.kind == EVENT_ALLOC) {
        history->contradictions++;
        end_block(history, device, (struct event){.time_ns = event.time_ns}, place);
        place = 0;
    }
    if (!place) {
        place = add_block(device, block);
        if (event.kind != EVENT_FREE)
            map_put(&history->live, block.address, place);
    }
    if (event.kind == EVENT_ALLOC)
        device->blocks.items[place - 1].alloc_event = (uint32_t)device->events.count;
    if (event.kind == EVENT_FREE)
        end_block(history, device, event, place);
    else
        add_event(device, event, place - 1);
    return &device->blocks.items[place - 1];
}

void history_segment_event(struct device *device, struct event event, struct segment segment) {
    vec_push(&device->segments, segment);
    add_event(device, event, device->segments.count - 1);
}

void history_older_block(struct history *history, struct device *device, struct block block) {
    map_put(&history->live, block.address, add_block(device, block));
}

void history_end_leftovers(struct history *history, struct device *device) {
    for (size_t i = 0; history->live.count && i < device->blocks.count; i++) {
        if (map_get(&history->live, device->blocks.items[i].address) == i + 1) {
            history->contradictions++;
            end_block(history, device, (struct event){.time_ns = vec_last(&device->events)->time_ns}, i + 1);
        }
    }
}

struct block *history_final_block(struct history *history, struct device *device, struct block block) {
    uint64_t place = map_take(&history->live, block.address);
    if (!place)
        place = add_block(device, block);
    return &device->blocks.items[place - 1];
}

void history_final_segment(struct history *history, struct segment segment) {
    reserve_add(&history->final_segments, segment);
}

void history_finish(struct history *history, struct device *device) {
    struct reserve *reserve = &history->final_segments;
    for (size_t i = device->events.count; i--;) {
        const struct event *event = &device->events.items[i];
        if (event->kind == EVENT_SEGMENT_FREE) {
            reserve_add(reserve, device->segments.items[event->subject]);
        } else if (event->kind == EVENT_SEGMENT_ALLOC) {
            /* The final state often knows more of a segment than the event that made it. */
            struct segment *made = &device->segments.items[event->subject];
            const struct segment *final = reserve_find(reserve, made->address);
            made->pool = final && !made->pool ? final->pool : made->pool;
            made->flags |= final ? final->flags : 0;
            reserve_remove(reserve, made->address, made->size_bytes);
        }
    }
    vec_each (segment, reserve) {
        segment->at_start = true;
        vec_push(&device->segments, *segment);
    }
    vec_free(reserve);
    map_free(&history->live);
}

struct level level_at_start(const struct device *device) {
    struct level level = {0};
    vec_each (block, &device->blocks) {
        level.live_bytes += block->alloc_event == NO_EVENT ? block->size_bytes : 0;
        level.reserved_bytes += block->alloc_event == NO_EVENT && (block->flags & MEMORY_PLAIN) ? block->size_bytes : 0;
    }
    vec_each (segment, &device->segments)
        level.reserved_bytes += segment->at_start ? segment->size_bytes : 0;
    return level;
}

size_t history_events_until(const struct device *device, int64_t time_ns) {
    return vec_count_up_to(&device->events, time_ns, time_ns);
}

struct levels levels_build(const struct device *device) {
    struct levels levels = {.count = device->events.count + 1};
    levels.tree = xcalloc(2 * levels.count, sizeof *levels.tree);
    struct level level = level_at_start(device);
    uint64_t *leaf = &levels.tree[levels.count];
    *leaf++ = level.live_bytes;
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        *leaf++ = level.live_bytes;
    }
    for (size_t node = levels.count - 1; node; node--)
        levels.tree[node] = GREATER(levels.tree[2 * node], levels.tree[2 * node + 1]);
    return levels;
}

uint64_t levels_highest(const struct levels *levels, size_t first, size_t last) {
    uint64_t highest = 0;
    for (size_t low = first + levels->count, high = last + 1 + levels->count; low < high;
         low = (low + 1) / 2, high /= 2) {
        if (low & 1)
            highest = GREATER(highest, levels->tree[low]);
        if (high & 1)
            highest = GREATER(highest, levels->tree[high - 1]);
    }
    return highest;
}

void levels_free(struct levels *levels) {
    free(levels->tree);
}
