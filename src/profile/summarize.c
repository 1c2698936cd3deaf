#include "profile/summarize.h"

#include "base/numbers.h"
#include "profile/history.h"

enum { MOST_PEAK_RANGES = 32 };

/* Gives how many events it takes to reach the peak. */
static size_t find_peaks(const struct profile *profile, struct device *device) {
    struct figures *figures = &device->figures;
    struct level level = level_at_start(device);
    size_t peak_events = 0;
    memset(figures->phase_peak_bytes, 0, sizeof figures->phase_peak_bytes);
    figures->peak_bytes = level.live_bytes;
    figures->peak_reserved_bytes = figures->reserved_at_peak_bytes = level.reserved_bytes;
    figures->peak_ns = figures->peak_reserved_ns = profile->history_start_ns;
    vec_each (event, &device->events) {
        level_apply(&level, device, event);
        if (level.live_bytes > figures->peak_bytes) {
            figures->peak_bytes = level.live_bytes;
            figures->reserved_at_peak_bytes = level.reserved_bytes;
            figures->peak_ns = event->time_ns;
            peak_events = (size_t)(event - device->events.items) + 1;
        }
        if (level.reserved_bytes > figures->peak_reserved_bytes) {
            figures->peak_reserved_bytes = level.reserved_bytes;
            figures->peak_reserved_ns = event->time_ns;
        }
        if (event->kind == EVENT_FAILURE) {
            device->failures.items[event->subject].live_bytes = level.live_bytes;
            device->failures.items[event->subject].reserved_bytes = level.reserved_bytes;
        }
    }
    figures->live_bytes = level.live_bytes;
    figures->reserved_bytes = level.reserved_bytes;
    return peak_events;
}

/* Finds or adds. `places` has, for each stack, its holder's index + 1. */
static struct holder *holder_of(struct device *device, uint32_t *places, stack_id stack) {
    if (!places[stack]) {
        vec_push(&device->holders, (struct holder){.stack = stack});
        places[stack] = (uint32_t)device->holders.count;
    }
    return &device->holders.items[places[stack] - 1];
}

void summarize_device(const struct profile *profile, struct device *device) {
    size_t peak_events = find_peaks(profile, device);
    uint32_t *places = xcalloc(profile->stacks.all.count, sizeof *places);
    vec_each (block, &device->blocks) {
        struct holder *holder = holder_of(device, places, block->stack);
        if (block_is_live(block, peak_events)) {
            holder->peak_bytes += block->size_bytes;
            holder->peak_blocks++;
        }
        if (block->free_event == NO_EVENT) {
            holder->live_bytes += block->size_bytes;
            holder->live_blocks++;
            device->figures.live_blocks++;
        }
        if (block->alloc_event != NO_EVENT) {
            holder->allocated_bytes += block->size_bytes;
            holder->allocs++;
        }
    }
    vec_each (event, &device->events)
        if (event->kind == EVENT_SEGMENT_ALLOC && !(device->segments.items[event->subject].flags & MEMORY_SAMPLED))
            holder_of(device, places, event->stack)->driver_calls++;
    free(places);
}

/* Raises each range's peak to this device's. `totals_of` has, for each name, the index of its totals + 1. */
static void raise_ranges(struct profile *profile, const struct device *device, const uint32_t *totals_of) {
    struct levels levels = levels_build(device);
    vec_each (span, &profile->spans) {
        if (span->kind != SPAN_RANGE || span->end_ns < profile->history_start_ns)
            continue;
        struct range_totals *totals = &profile->ranges.items[totals_of[span->name] - 1];
        uint64_t peak_bytes = levels_highest(&levels, history_events_until(device, span->start_ns - 1),
                                             history_events_until(device, span->end_ns));
        totals->peak_bytes = GREATER(totals->peak_bytes, peak_bytes);
        totals->peak_unknown = false;
    }
    levels_free(&levels);
}

static metadata_id ranges_at(struct profile *profile, int64_t time_ns) {
    VEC(text_id) names = {0};
    vec_each (span, &profile->spans)
        if (span->kind == SPAN_RANGE && span->start_ns <= time_ns && time_ns <= span->end_ns &&
            names.count < MOST_PEAK_RANGES)
            vec_push(&names, span->name);
    metadata_id list = profile_add_metadata(profile, names.items, names.count);
    vec_free(&names);
    return list;
}

void summarize_ranges(struct profile *profile) {
    uint32_t *totals_of = xcalloc(profile->texts.all.count, sizeof *totals_of);
    profile->ranges.count = 0;
    vec_each (span, &profile->spans) {
        if (span->kind != SPAN_RANGE)
            continue;
        if (!totals_of[span->name]) {
            vec_push(&profile->ranges, (struct range_totals){.name = span->name, .peak_unknown = true});
            totals_of[span->name] = (uint32_t)profile->ranges.count;
        }
        struct range_totals *totals = &profile->ranges.items[totals_of[span->name] - 1];
        totals->count++;
        totals->total_ns = LESSER(totals->total_ns + (uint64_t)(span->end_ns - span->start_ns), INT64_MAX);
    }
    vec_each (device, &profile->devices) {
        if (profile->ranges.count && device->events.count && !(device->unknown & UNKNOWN_TIME)) {
            raise_ranges(profile, device, totals_of);
            device->peak_ranges = ranges_at(profile, device->figures.peak_ns);
        }
    }
    free(totals_of);
}

/* A pause is cut off at the new origin. */
static void shift_pauses(struct profile *profile, int64_t shift_ns) {
    size_t kept = 0;
    vec_each (pause, &profile->pauses)
        if (pause->end_ns + shift_ns > 0)
            profile->pauses.items[kept++] =
                (struct pause){GREATER(pause->start_ns + shift_ns, 0), pause->end_ns + shift_ns};
    profile->pauses.count = kept;
}

static void shift_births(struct block *blocks, size_t count, int64_t shift_ns) {
    for (size_t i = 0; i < count; i++)
        if (blocks[i].born_ns != NO_TIME)
            blocks[i].born_ns += shift_ns;
}

/* A time of these cannot be negative, so one from before the new start becomes that. */
static void shift_from_start(int64_t *time_ns, int64_t shift_ns) {
    *time_ns = GREATER(*time_ns + shift_ns, 0);
}

/* What was noted of a device beside its events. */
static void shift_notes(struct device *device, int64_t shift_ns) {
    vec_each (sample, &device->samples)
        sample->time_ns += shift_ns;
    vec_each (record, &device->records) {
        shift_from_start(&record->time_ns, shift_ns);
        if (record->fell_ns)
            shift_from_start(&record->fell_ns, shift_ns);
    }
    vec_each (walk, &device->walks)
        shift_from_start(&walk->time_ns, shift_ns);
    vec_each (kept, &device->kept_blocks)
        kept->born_ns += shift_ns;
    if (device->garbage_found_ns)
        shift_from_start(&device->garbage_found_ns, shift_ns);
    vec_each (late, &device->late_frees)
        shift_from_start(&late->time_ns, shift_ns);
    vec_each (change, &device->settings_changes)
        shift_from_start(&change->time_ns, shift_ns);
}

void profile_shift(struct profile *profile, int64_t shift_ns) {
    profile->origin_unix_ns -= shift_ns;
    profile->end_ns += shift_ns;
    profile->history_start_ns += shift_ns;
    if (profile->peak_reset_ns)
        profile->peak_reset_ns += shift_ns;
    shift_pauses(profile, shift_ns);
    vec_each (start, &profile->phases)
        start->time_ns += shift_ns;
    vec_each (span, &profile->spans) {
        span->start_ns += shift_ns;
        span->end_ns += shift_ns;
    }
    vec_each (device, &profile->devices) {
        if (device->events.count || device->outline.count) {
            device->figures.peak_ns += shift_ns;
            device->figures.peak_reserved_ns += shift_ns;
        } else {
            device->figures.peak_ns = 0;
            device->figures.peak_reserved_ns = 0;
        }
        vec_each (event, &device->events)
            event->time_ns += shift_ns;
        vec_each (failure, &device->failures)
            failure->time_ns += shift_ns;
        vec_each (holder, &device->holders)
            if (holder->largest_bytes)
                holder->largest_ns += shift_ns;
        shift_births(device->blocks.items, device->blocks.count, shift_ns);
        shift_births(device->failure_blocks.items, device->failure_blocks.count, shift_ns);
        shift_births(device->peak_blocks.items, device->peak_blocks.count, shift_ns);
        shift_notes(device, shift_ns);
    }
}
