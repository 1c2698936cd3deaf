/* Replays a trace's [memory] events. Each carries the allocator's totals, which tell how much the trace does not list.
 */
#include "base/numbers.h"
#include "frameworks/pytorch_pools.h"
#include "import/trace/trace_reader.h"
#include "profile/history.h"
#include "profile/pools.h"
#include "profile/summarize.h"

enum { MAX_DEPTH = 512, MAX_OPEN_SPANS = 8 * MAX_DEPTH };
/* Made-up addresses, for the block of unlisted memory and for the pool as a whole. */
#define UNLISTED_ADDRESS (UINT64_C(0xe) << 60)
#define POOL_ADDRESS (UINT64_C(0xf) << 60)

static int by_time(const void *left, const void *right) {
    const struct memory_event *a = left, *b = right;
    return a->time_ns != b->time_ns ? ORDER(a->time_ns, b->time_ns) : ORDER(a->order, b->order);
}

/* A Python span is named "file.py(12): function". */
static frame_id frame_of(struct profile *profile, const struct span *span) {
    const char *name = profile_text(profile, span->name);
    const char *close = span->kind == SPAN_PYTHON ? strstr(name, "): ") : NULL;
    const char *open = close ? memrchr(name, '(', (size_t)(close - name)) : NULL;
    if (!open)
        return profile_add_frame(profile, (struct frame){.name = span->name, .flags = FRAME_SPAN});
    struct frame frame = {.name = profile_add_text(profile, close + 3),
                          .file = profile_add_bytes(profile, name, (size_t)(open - name)),
                          .line = (uint32_t)strtoul(open + 1, NULL, 10),
                          .flags = FRAME_PYTHON};
    return profile_add_frame(profile, frame);
}

struct open_span {
    const struct span *span;
    frame_id frame; /* 0 until it is needed */
};

typedef VEC(struct open_span) open_spans;

static bool stands_for_frame(const struct span *span) {
    return span->kind == SPAN_RANGE || span->kind == SPAN_OPERATOR || span->kind == SPAN_PYTHON;
}

static void drop_ended_spans(open_spans *spans, int64_t time_ns) {
    size_t kept = 0;
    vec_each (open, spans)
        if (open->span->end_ns >= time_ns)
            spans->items[kept++] = *open;
    spans->count = kept;
}

static stack_id stack_of_spans(struct profile *profile, open_spans *spans) {
    frame_id frames[MAX_DEPTH];
    size_t depth = LESSER(spans->count, MAX_DEPTH);
    for (size_t i = 0; i < depth; i++) {
        struct open_span *open = &spans->items[spans->count - 1 - i];
        if (!open->frame)
            open->frame = frame_of(profile, open->span);
        frames[i] = open->frame;
    }
    return profile_add_stack(profile, frames, depth);
}

/* For each memory event, in order of time: the spans around it on its thread. The caller frees the list. */
static stack_id *find_stacks(struct trace_reader *reader) {
    struct profile *profile = reader->profile;
    stack_id *stacks = xcalloc(reader->memory.count, sizeof *stacks);
    open_spans *lanes = xcalloc(profile->lanes.count, sizeof *lanes);
    size_t next = 0;
    vec_each (event, &reader->memory) {
        for (; next < profile->spans.count && profile->spans.items[next].start_ns <= event->time_ns; next++) {
            const struct span *span = &profile->spans.items[next];
            if (stands_for_frame(span) && span->end_ns >= event->time_ns && lanes[span->lane].count < MAX_OPEN_SPANS)
                vec_push(&lanes[span->lane], (struct open_span){.span = span});
        }
        drop_ended_spans(&lanes[event->lane], event->time_ns);
        stacks[event - reader->memory.items] = stack_of_spans(profile, &lanes[event->lane]);
    }
    for (size_t i = 0; i < profile->lanes.count; i++)
        vec_free(&lanes[i]);
    free(lanes);
    return stacks;
}

struct replay {
    struct profile *profile;
    struct device *device;
    const struct trace_allocator *allocator;
    struct history history;
    uint64_t listed_bytes, unlisted_bytes, reserved_bytes;
    size_t oldest_listed; /* the next block to end, if the totals show that frees are missing */
    bool started;
};

/* Memory that the totals show and the events do not is one block. It starts as what is older than the trace and never
 * freed in it, and is replaced whenever events turn out to be missing. */
static void set_unlisted(struct replay *replay, int64_t time_ns, uint64_t bytes) {
    const char *reason = replay->started ? "older than the trace, or from a thread that it does not cover"
                                         : "older than the trace, and never freed";
    struct block block = {.address = UNLISTED_ADDRESS,
                          .size_bytes = bytes,
                          .born_ns = replay->started ? time_ns : NO_TIME,
                          .stack = profile_add_missing_stack(replay->profile, reason, 0)};
    if (replay->unlisted_bytes)
        history_block_event(&replay->history, replay->device, &(struct event){.time_ns = time_ns, .kind = EVENT_FREE},
                            &block);
    if (bytes && replay->started)
        history_block_event(&replay->history, replay->device, &(struct event){.time_ns = time_ns, .kind = EVENT_ALLOC},
                            &block);
    else if (bytes)
        history_older_block(&replay->history, replay->device, block);
    if (bytes)
        replay->device->unknown |= UNKNOWN_BLOCK_COUNT;
    replay->unlisted_bytes = bytes;
}

static void end_listed(struct replay *replay, struct event event, uint64_t address) {
    event.kind = EVENT_FREE;
    const struct block *block =
        history_block_event(&replay->history, replay->device, &event, &(struct block){.address = address});
    replay->listed_bytes -= block->size_bytes;
}

/* Makes the level what the allocator says that it was just before an event. */
static void match_total(struct replay *replay, int64_t time_ns, uint64_t total_bytes, uint64_t spared_address) {
    const struct device *device = replay->device;
    for (; replay->listed_bytes > total_bytes && replay->oldest_listed < device->blocks.count;
         replay->oldest_listed++) {
        const struct block *block = &device->blocks.items[replay->oldest_listed];
        if (block->free_event == NO_EVENT && block->alloc_event != NO_EVENT && block->address != UNLISTED_ADDRESS &&
            block->address != spared_address) {
            replay->history.contradictions++;
            end_listed(replay, (struct event){.time_ns = time_ns}, block->address);
        }
    }
    uint64_t unlisted_bytes = total_bytes > replay->listed_bytes ? total_bytes - replay->listed_bytes : 0;
    if (unlisted_bytes != replay->unlisted_bytes)
        set_unlisted(replay, time_ns, unlisted_bytes);
}

/* The trace gives only the pool's size, so each change of it is a piece at a made-up address. */
static struct segment pool_piece(uint64_t from_bytes, uint64_t to_bytes) {
    return (struct segment){.address = POOL_ADDRESS + from_bytes,
                            .size_bytes = to_bytes - from_bytes,
                            .flags = MEMORY_SAMPLED | MEMORY_MAPPED};
}

static void match_reserved(struct replay *replay, struct event event, uint64_t reserved_bytes) {
    if (replay->started && reserved_bytes > replay->reserved_bytes) {
        event.kind = EVENT_SEGMENT_ALLOC;
        history_segment_event(replay->device, event, pool_piece(replay->reserved_bytes, reserved_bytes));
    } else if (replay->started && reserved_bytes < replay->reserved_bytes) {
        event.kind = EVENT_SEGMENT_FREE;
        history_segment_event(replay->device, event, pool_piece(reserved_bytes, replay->reserved_bytes));
    }
    replay->reserved_bytes = reserved_bytes;
}

static void add_failure(struct device *device, const struct memory_event *memory, struct event event) {
    event.kind = EVENT_FAILURE;
    event.subject = (uint32_t)device->figures.failures++;
    vec_push(&device->events, event);
    vec_push(&device->failures, (struct failure){.time_ns = event.time_ns,
                                                 .size_bytes = (uint64_t)memory->change_bytes,
                                                 .total_bytes = device->total_bytes,
                                                 .stack = event.stack});
}

static void add_alloc(struct replay *replay, const struct memory_event *memory, struct event event) {
    struct block block = {.address = memory->address,
                          .size_bytes = (uint64_t)memory->change_bytes,
                          .born_ns = event.time_ns,
                          .stack = event.stack};
    if (!block.stack)
        block.stack = profile_add_missing_stack(replay->profile, "no stack: outside every span of the trace", 0);
    event.kind = EVENT_ALLOC;
    replay->device->figures.allocs++;
    replay->listed_bytes += block.size_bytes;
    history_block_event(&replay->history, replay->device, &event, &block);
}

static void replay_event(struct replay *replay, const struct memory_event *memory, stack_id stack, uint32_t thread) {
    struct device *device = replay->device;
    struct event event = {.time_ns = memory->time_ns, .stack = stack, .thread = thread};
    bool is_alloc = memory->change_bytes > 0 && !memory->is_failure;
    bool is_live = map_get(&replay->history.live, memory->address) != 0;
    bool has_total = replay->allocator->has_allocated_total && memory->allocated_bytes != TRACE_NO_TOTAL;
    if (is_alloc && is_live)
        end_listed(replay, (struct event){.time_ns = event.time_ns}, memory->address);
    /* A free's change is negative, and wraps round, so subtracting it still gives the total before the event. */
    uint64_t change_bytes = memory->is_failure ? 0 : (uint64_t)memory->change_bytes;
    bool exceeds_total = is_alloc && change_bytes > memory->allocated_bytes;
    if (has_total && !exceeds_total)
        match_total(replay, event.time_ns, memory->allocated_bytes - change_bytes, memory->address);
    /* The CPU's allocator keeps nothing back. */
    if (device->kind != DEVICE_CPU && memory->reserved_bytes != TRACE_NO_TOTAL)
        match_reserved(replay, event, memory->reserved_bytes);
    replay->started = true;
    if (memory->is_failure) {
        add_failure(device, memory, event);
    } else if (is_alloc) {
        add_alloc(replay, memory, event);
    } else if (memory->change_bytes) {
        device->figures.frees++;
        if (is_live)
            end_listed(replay, event, memory->address);
        if (has_total)
            match_total(replay, event.time_ns, memory->allocated_bytes, 0);
    }
}

/* A block whose first event is its free is older than the trace. */
static void add_older_blocks(struct replay *replay, const struct trace_reader *reader, uint32_t number,
                             const stack_id *stacks) {
    struct map seen = {0};
    vec_each (memory, &reader->memory) {
        bool is_of_block = !memory->is_failure && memory->change_bytes != 0;
        if (memory->allocator != number || !is_of_block || map_get(&seen, memory->address))
            continue;
        map_put(&seen, memory->address, 1);
        if (memory->change_bytes > 0)
            continue;
        stack_id stack =
            profile_add_missing_stack(replay->profile, "older than the trace", stacks[memory - reader->memory.items]);
        history_older_block(&replay->history, replay->device,
                            (struct block){.address = memory->address,
                                           .size_bytes = (uint64_t)-memory->change_bytes,
                                           .born_ns = NO_TIME,
                                           .stack = stack});
        replay->listed_bytes += (uint64_t)-memory->change_bytes;
    }
    map_free(&seen);
}

static uint32_t unknown_of(const struct trace_allocator *allocator) {
    uint32_t unknown = UNKNOWN_STREAMS;
    if (allocator->kind != DEVICE_CPU)
        unknown |= UNKNOWN_ASKED_SIZES | UNKNOWN_POOLS | UNKNOWN_SEGMENTS | UNKNOWN_COMPLETED_FREES;
    if (allocator->kind != DEVICE_CPU && !allocator->has_reserved_total)
        unknown |= UNKNOWN_RESERVED;
    if (allocator->lacks_addresses)
        unknown |= UNKNOWN_ADDRESSES;
    return unknown;
}

static void warn_of_gaps(const struct replay *replay) {
    const struct device *device = replay->device;
    if (replay->allocator->lacks_addresses)
        profile_warn(replay->profile, "The trace gives no addresses, so each free is taken to end the latest block of "
                                      "its size. The bytes of each site are an estimate.");
    if (!replay->allocator->has_allocated_total && device->figures.allocs)
        profile_warn(replay->profile, "The trace gives no totals, so its peak leaves out memory that is older than the "
                                      "trace and is not freed in it.");
    if (replay->history.contradictions && device->kind != DEVICE_CPU)
        profile_warn(replay->profile,
                     "The trace lacks some frees on %s. Its totals are the allocator's own, but the bytes of each site "
                     "are an estimate.",
                     device_label(device->kind, device->index).text);
}

/* `number` is the allocator's index + 1. */
static void replay_device(struct trace_reader *reader, uint32_t number, const stack_id *stacks) {
    struct profile *profile = reader->profile;
    const struct trace_allocator *allocator = &reader->allocators.items[number - 1];
    struct device *device = profile_device(profile, allocator->kind, allocator->shown_index);
    struct replay replay = {.profile = profile, .device = device, .allocator = allocator};
    device->unknown = unknown_of(allocator);
    add_older_blocks(&replay, reader, number, stacks);
    vec_each (memory, &reader->memory)
        if (memory->allocator == number)
            replay_event(&replay, memory, stacks[memory - reader->memory.items],
                         (uint32_t)profile->lanes.items[memory->lane].id);
    if (replay.reserved_bytes)
        history_final_segment(&replay.history, pool_piece(0, replay.reserved_bytes));
    history_finish(&replay.history, device);
    if (device->kind == DEVICE_CPU)
        vec_each (block, &device->blocks)
            block->flags |= MEMORY_PLAIN;
    if (reader->is_other_allocator)
        pools_add_missing(device, (struct pool){.unknown = device->unknown});
    else
        pools_add_missing(device, pool_of_pytorch(device, 0, 0));
    summarize_device(profile, device);
    if (device->kind == DEVICE_CPU)
        device->figures.segments = device->figures.live_blocks;
    else
        device->figures.segments = replay.reserved_bytes ? 1 : 0;
    profile->kept_entries += device->figures.allocs + device->figures.frees;
    warn_of_gaps(&replay);
}

void trace_add_memory(struct trace_reader *reader) {
    vec_sort(&reader->memory, by_time);
    trace_sort_out_allocators(reader);
    stack_id *stacks = find_stacks(reader);
    for (uint32_t number = 1; number <= reader->allocators.count; number++)
        replay_device(reader, number, stacks);
    free(stacks);
}
