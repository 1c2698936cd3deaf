/* From a spool's rings and live table to each device's history. */
#include "profile/history.h"
#include "base/numbers.h"
#include "import/spool/spool_reader.h"

struct moment {
    uint64_t time_ns;
    const struct spool_entry *entry;
    bool is_birth; /* of the entry's block, whose own entry was not logged */
};

struct moments {
    struct moment *items;
    size_t count, capacity;
};

static int compare_moments(const void *left, const void *right) {
    return ORDER(((const struct moment *)left)->time_ns, ((const struct moment *)right)->time_ns);
}

/* 0 unless the ring has wrapped. */
static uint64_t ring_start_ns(struct spool_reader *reader, enum spool_table_id ring) {
    if (!spool_dropped(reader, ring))
        return 0;
    const struct spool_entry *oldest = spool_nth(reader, ring, 0);
    return oldest ? oldest->time_ns : 0;
}

/* The history is complete from the later of the points that the two rings reach back to. */
static uint64_t find_start(struct spool_reader *reader) {
    uint64_t recorded_ns = ring_start_ns(reader, SPOOL_ENTRIES);
    uint64_t paused_ns = ring_start_ns(reader, SPOOL_PAUSED_ENTRIES);
    return GREATER(recorded_ns, paused_ns);
}

static void add_birth(struct moments *moments, const struct spool_entry *entry, uint64_t start_ns) {
    if (entry->unlogged && entry->born_ns >= start_ns && (entry->kind == EVENT_ALLOC || entry->kind == EVENT_FREE))
        vec_push(moments, (struct moment){.time_ns = entry->born_ns, .entry = entry, .is_birth = true});
}

static void add_entry(struct moments *moments, const struct spool_entry *entry, uint64_t start_ns) {
    vec_push(moments, (struct moment){.time_ns = entry->time_ns, .entry = entry});
    add_birth(moments, entry, start_ns);
}

static struct moments gather(struct spool_reader *reader, uint64_t start_ns) {
    struct profile *profile = reader->profile;
    struct moments moments = {0};
    profile->dropped_entries = spool_dropped(reader, SPOOL_ENTRIES);
    spool_each (spool_entry, entry, reader, SPOOL_ENTRIES) {
        if (entry->kind == SPOOL_VACANT)
            continue;
        if (entry->time_ns < start_ns) {
            profile->dropped_entries++;
        } else {
            profile->kept_entries++;
            add_entry(&moments, entry, start_ns);
        }
    }
    spool_each (spool_entry, entry, reader, SPOOL_PAUSED_ENTRIES)
        if (entry->kind != SPOOL_VACANT && entry->time_ns >= start_ns)
            add_entry(&moments, entry, start_ns);
    spool_each (spool_entry, entry, reader, SPOOL_LIVE)
        if (spool_is_live(entry))
            add_birth(&moments, entry, start_ns);
    /* The main ring alone is already in order. */
    if (moments.count > profile->kept_entries)
        vec_sort(&moments, compare_moments);
    return moments;
}

struct builder {
    struct history history;
    uint32_t next_failure;
};

static void add_failures_until(struct builder *builder, struct device *device, int64_t start_ns, int64_t time_ns) {
    for (; builder->next_failure < device->failures.count; builder->next_failure++) {
        const struct failure *failure = &device->failures.items[builder->next_failure];
        if (failure->time_ns > time_ns)
            return;
        if (failure->time_ns >= start_ns)
            vec_push(&device->events, (struct event){.time_ns = failure->time_ns,
                                                     .subject = builder->next_failure,
                                                     .stack = failure->stack,
                                                     .kind = EVENT_FAILURE});
    }
}

/* A block may be named after its allocation was logged, so its free or its final state has the last word. */
static void correct_block(struct device *device, struct block *block, const struct block *later) {
    block->stack = later->stack;
    block->flags |= later->flags & MEMORY_FREED_LATE;
    if (block->alloc_event != NO_EVENT && device->events.items[block->alloc_event].stack)
        device->events.items[block->alloc_event].stack = later->stack;
}

static void add_moment(struct spool_reader *reader, struct builder *builders, const struct moment *moment) {
    const struct spool_entry *entry = moment->entry;
    struct device *device = spool_device(reader, entry->device);
    if (!device)
        return;
    struct builder *builder = &builders[entry->device];
    struct event event = {.time_ns = spool_number(reader, moment->time_ns), .kind = EVENT_ALLOC};
    if (!moment->is_birth) {
        event.stack = spool_stack(reader, entry->stack);
        event.thread = entry->thread;
        event.kind = entry->kind;
    }
    add_failures_until(builder, device, reader->profile->history_start_ns, event.time_ns);
    if (device->events.count && event.time_ns < vec_last(&device->events)->time_ns)
        reader->damaged = true;
    if (event.kind == EVENT_ALLOC || event.kind == EVENT_FREE) {
        struct block block = spool_block(reader, entry);
        correct_block(device, history_block_event(&builder->history, device, &event, &block), &block);
    } else if (event.kind == EVENT_SEGMENT_ALLOC || event.kind == EVENT_SEGMENT_FREE) {
        history_segment_event(device, event, spool_segment(reader, entry));
    } else if (event.kind == SPOOL_LATE_FREE) {
        struct block block = spool_block(reader, entry);
        vec_push(&device->late_frees, (struct late_free){.time_ns = event.time_ns,
                                                         .address = block.address,
                                                         .asked_bytes = block.size_bytes,
                                                         .stream = block.stream,
                                                         .events_before = (uint32_t)device->events.count,
                                                         .pool = block.pool});
    } else {
        reader->damaged = true;
    }
}

static void add_final_state(struct spool_reader *reader, struct builder *builders) {
    spool_each (spool_entry, entry, reader, SPOOL_LIVE) {
        if (!spool_is_live(entry))
            continue;
        struct device *device = spool_device(reader, entry->device);
        if (!device)
            continue;
        struct history *history = &builders[entry->device].history;
        if (entry->kind == EVENT_ALLOC) {
            struct block block = spool_block(reader, entry);
            correct_block(device, history_final_block(history, device, block), &block);
        } else {
            history_final_segment(history, spool_segment(reader, entry));
        }
    }
}

/* The recorder counts each mapped piece, but pieces that lie end to end are one segment. */
static void count_pieces_as_one(struct device *device, const struct reserve *reserve) {
    struct segment_list list = reserve_list(reserve);
    size_t piece_count = list.count;
    segment_list_join(&list);
    device->figures.segments -= LESSER(piece_count - list.count, device->figures.segments);
    vec_free(&list);
}

/* Whether replaying the history ends where the counters did. */
static bool agrees_with_figures(const struct device *device) {
    struct level level = level_at_start(device);
    vec_each (event, &device->events)
        level_apply(&level, device, event);
    return level.live_bytes == device->figures.live_bytes && level.reserved_bytes == device->figures.reserved_bytes;
}

void spool_read_history(struct spool_reader *reader) {
    struct profile *profile = reader->profile;
    uint64_t start_ns = find_start(reader);
    /* Before the first region only counters are kept. */
    if (profile->pauses.count && profile->pauses.items[0].start_ns == 0)
        start_ns = GREATER(start_ns, (uint64_t)profile->pauses.items[0].end_ns);
    profile->history_start_ns = spool_number(reader, start_ns);

    struct builder *builders = xcalloc(reader->device_count, sizeof *builders);
    struct moments moments = gather(reader, start_ns);
    vec_each (moment, &moments)
        add_moment(reader, builders, moment);
    vec_free(&moments);
    add_final_state(reader, builders);
    for (uint32_t slot = 0; slot < reader->device_count; slot++) {
        struct device *device = &profile->devices.items[slot];
        add_failures_until(&builders[slot], device, profile->history_start_ns, INT64_MAX);
        count_pieces_as_one(device, &builders[slot].history.final_segments);
        history_finish(&builders[slot].history, device);
        if (!agrees_with_figures(device))
            profile_warn(profile, "The timeline of %s lacks some blocks; its peak and totals do not.",
                         device_label(device->kind, device->index).text);
    }
    free(builders);

    spool_each (spool_sample, sample, reader, SPOOL_SAMPLES) {
        struct device *device = spool_device(reader, sample->device);
        if (device)
            vec_push(&device->samples,
                     (struct driver_sample){spool_number(reader, sample->time_ns), sample->used_bytes});
    }
}
