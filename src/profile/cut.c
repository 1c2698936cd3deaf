#include "profile/cut.h"

#include "base/numbers.h"
#include "profile/history.h"

/* The events from `first` on, and before `end`. */
struct stretch {
    size_t first, end;
};

static uint32_t renumbered_event(uint32_t event, struct stretch kept) {
    return event >= kept.first && event < kept.end ? (uint32_t)(event - kept.first) : NO_EVENT;
}

static void cut_blocks(struct device *device, struct stretch kept) {
    uint32_t *new_index = xcalloc(device->blocks.count, sizeof *new_index);
    uint32_t count = 0;
    for (size_t i = 0; i < device->blocks.count; i++) {
        struct block block = device->blocks.items[i];
        bool was_live = block_is_live(&block, kept.first);
        block.alloc_event = renumbered_event(block.alloc_event, kept);
        block.free_event = renumbered_event(block.free_event, kept);
        if (was_live || block.alloc_event != NO_EVENT) {
            new_index[i] = count;
            device->blocks.items[count++] = block;
        }
    }
    device->blocks.count = count;
    vec_each (event, &device->events)
        if (event->kind != EVENT_FAILURE && event->kind != EVENT_SEGMENT_ALLOC && event->kind != EVENT_SEGMENT_FREE)
            event->subject = new_index[event->subject];
    free(new_index);
}

/* Segments that no event names any more can stay, since only those at the start are looked for. */
static void cut_segments(struct device *device, struct stretch kept) {
    struct segment_list reserve = reserve_after(device, kept.first);
    vec_each (segment, &device->segments)
        segment->at_start = false;
    vec_each (segment, &reserve) {
        segment->at_start = true;
        vec_push(&device->segments, *segment);
    }
    vec_free(&reserve);
}

static void cut_device(struct device *device, int64_t start_ns, int64_t end_ns) {
    struct stretch kept = {history_events_until(device, start_ns - 1), history_events_until(device, end_ns)};
    cut_segments(device, kept);
    cut_blocks(device, kept);
    for (size_t i = kept.first; i < kept.end; i++)
        device->events.items[i - kept.first] = device->events.items[i];
    device->events.count = kept.end - kept.first;
}

void profile_cut_history(struct profile *profile, int64_t start_ns, int64_t end_ns) {
    end_ns = GREATER(start_ns, end_ns);
    vec_each (device, &profile->devices)
        cut_device(device, start_ns, end_ns);
    size_t kept = 0;
    vec_each (span, &profile->spans)
        if (span->end_ns >= start_ns && span->start_ns <= end_ns)
            profile->spans.items[kept++] = *span;
    profile->spans.count = kept;
    profile->history_start_ns = GREATER(profile->history_start_ns, start_ns);
    profile->end_ns = GREATER(profile->history_start_ns, LESSER(profile->end_ns, end_ns));
}
