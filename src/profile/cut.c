#include "profile/cut.h"

#include "base/numbers.h"
#include "profile/history.h"
#include "profile/summarize.h"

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

static void cut_failures(struct device *device) {
    uint32_t count = 0;
    vec_each (event, &device->events) {
        if (event->kind == EVENT_FAILURE) {
            device->failures.items[count] = device->failures.items[event->subject];
            event->subject = count++;
        }
    }
    device->failures.count = count;
}

static uint64_t count_final_segments(const struct device *device) {
    struct segment_list segments = reserve_after(device, device->events.count);
    segment_list_join(&segments);
    uint64_t count = segments.count;
    vec_free(&segments);
    vec_each (block, &device->blocks)
        if ((block->flags & MEMORY_PLAIN) && block->free_event == NO_EVENT)
            count++;
    return count;
}

static void count_anew(const struct profile *profile, struct device *device) {
    device->holders.count = device->floors.count = device->outline.count = device->samples.count = 0;
    device->records.count = 0;
    device->floor_count = 0;
    device->floor_ns = device->outline_ns = 0;
    device->peak_ranges = 0;
    device->figures = (struct figures){.failures = device->failures.count, .segments = count_final_segments(device)};
    vec_each (event, &device->events) {
        if (event->kind == EVENT_ALLOC)
            device->figures.allocs++;
        else if (event->kind == EVENT_FREE)
            device->figures.frees++;
    }
    summarize_device(profile, device);
}

static void cut_late_frees(struct device *device, struct stretch kept) {
    size_t count = 0;
    vec_each (late, &device->late_frees) {
        if (late->events_before < kept.first || late->events_before > kept.end)
            continue;
        late->events_before -= (uint32_t)kept.first;
        device->late_frees.items[count++] = *late;
    }
    device->late_frees.count = count;
}

static void cut_device(struct device *device, int64_t start_ns, int64_t end_ns) {
    struct stretch kept = {history_events_until(device, start_ns - 1), history_events_until(device, end_ns)};
    cut_segments(device, kept);
    cut_blocks(device, kept);
    cut_late_frees(device, kept);
    for (size_t i = kept.first; i < kept.end; i++)
        device->events.items[i - kept.first] = device->events.items[i];
    device->events.count = kept.end - kept.first;
    cut_failures(device);
}

static void cut_spans(struct profile *profile, int64_t start_ns, int64_t end_ns) {
    size_t kept = 0;
    vec_each (span, &profile->spans)
        if (span->kind == SPAN_RANGE && span->end_ns >= start_ns && span->start_ns <= end_ns)
            profile->spans.items[kept++] = *span;
    profile->spans.count = kept;
    profile->activity = (struct activity_totals){.is_unknown = true};
    profile_sort(profile);
    summarize_ranges(profile);
}

void profile_cut_history(struct profile *profile, int64_t start_ns, int64_t end_ns) {
    end_ns = GREATER(start_ns, end_ns);
    /* Entries that the ring dropped matter only if some were in the stretch. */
    if (profile->history_start_ns <= start_ns)
        profile->dropped_entries = 0;
    profile->history_start_ns = GREATER(profile->history_start_ns, start_ns);
    profile->end_ns = GREATER(profile->history_start_ns, LESSER(profile->end_ns, end_ns));
    profile->peak_reset_ns = 0;
    profile->pauses.count = 0;
    profile->has_window = true;
    profile->is_cut_to_window = true;
    profile->kept_entries = 0;
    vec_each (device, &profile->devices) {
        cut_device(device, start_ns, end_ns);
        count_anew(profile, device);
        profile->kept_entries += device->events.count;
    }
    cut_spans(profile, start_ns, end_ns);
}
