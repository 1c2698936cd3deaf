/* Builds a device's history from what sources give: events in order, and then the state at the end.
 * The state at the start follows from those. */
#pragma once

#include "profile/reserve.h"

struct history {
    struct map live; /* address -> block + 1 */
    struct reserve final_segments;
    uint64_t contradictions; /* entries that the rest of the source rules out */
};

/* `event` gives the time, stack, thread and kind. A free of an address that is not live is of a block older than the
 * history, described by `block`. The block that is returned moves when another is added. */
struct block *history_block_event(struct history *history, struct device *device, const struct event *event,
                                  const struct block *block);
void history_segment_event(struct device *device, struct event event, struct segment segment);

/* A block that is known to be live before the first event. */
void history_older_block(struct history *history, struct device *device, struct block block);

/* The state at the end is given by these two. A block that no event explains is added, as older than the history. */
struct block *history_final_block(struct history *history, struct device *device, struct block block);
void history_final_segment(struct history *history, struct segment segment);

/* Once the final blocks are given: ends those that the events left live and the final state lacks. */
void history_end_leftovers(struct history *history, struct device *device);
/* Works out the segments at the start, and frees the builder. */
void history_finish(struct history *history, struct device *device);

/* The live and reserved bytes, as a history is replayed. */
struct level {
    uint64_t live_bytes, reserved_bytes;
};

struct level level_at_start(const struct device *device);

static inline void level_apply(struct level *level, const struct device *device, const struct event *event) {
    if (event->kind == EVENT_ALLOC || event->kind == EVENT_FREE) {
        const struct block *block = &device->blocks.items[event->subject];
        /* A free's change wraps round, so adding it subtracts. */
        uint64_t change = event->kind == EVENT_ALLOC ? block->size_bytes : -block->size_bytes;
        level->live_bytes += change;
        if (block->flags & MEMORY_PLAIN)
            level->reserved_bytes += change;
    } else if (event->kind == EVENT_SEGMENT_ALLOC) {
        level->reserved_bytes += device->segments.items[event->subject].size_bytes;
    } else if (event->kind == EVENT_SEGMENT_FREE) {
        level->reserved_bytes -= device->segments.items[event->subject].size_bytes;
    }
}

/* Whether a block is live after the device's first `event_count` events. */
static inline bool block_is_live(const struct block *block, size_t event_count) {
    return (block->alloc_event == NO_EVENT || block->alloc_event < event_count) &&
           (block->free_event == NO_EVENT || block->free_event >= event_count);
}

/* How many of the device's events happened at or before this time. */
size_t history_events_until(const struct device *device, int64_t time_ns);

/* How many came before the program last reset its peak, and so do not count for the device's peaks. */
static inline size_t history_events_before_reset(const struct profile *profile, const struct device *device) {
    return profile->peak_reset_ns ? history_events_until(device, profile->peak_reset_ns) : 0;
}

/* Finds the highest live level in any stretch of a history, in logarithmic time. */
struct levels {
    uint64_t *after; /* the level after each number of events */
    uint64_t *tree;  /* over groups of those */
    size_t groups;
};

struct levels levels_build(const struct device *device);
/* The highest of the levels after `first` events, up to and including that after `last`. */
uint64_t levels_highest(const struct levels *levels, size_t first, size_t last);
void levels_free(struct levels *levels);
