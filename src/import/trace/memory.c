/* Replays a trace's [memory] events. Each carries the allocator's totals, which tell how much the trace does not list.
 */
#include "base/numbers.h"
#include "import/trace/trace_reader.h"
#include "profile/history.h"
#include "profile/summarize.h"

enum { TYPE_CPU = 0, TYPE_CUDA = 1, TYPE_HIP = 6, MAX_DEPTH = 512 };
#define UNLISTED_ADDRESS (UINT64_C(0xe) << 60)
#define POOL_ADDRESS (UINT64_C(0xf) << 60)

static int by_time(const void *left, const void *right) {
    const struct memory_event *a = left, *b = right;
    return a->time_ns != b->time_ns ? ORDER(a->time_ns, b->time_ns) : ORDER(a->order, b->order);
}

/* A Python span is named "file.py(12): function". */
static frame_id frame_of(struct profile *profile, const struct span *span) {
    const char *name = profile_text(profile, span->name),
               *close = span->kind == SPAN_PYTHON ? strstr(name, "): ") : NULL;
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

/* For each memory event, in order of time: the spans around it on its thread. */
static stack_id *find_stacks(struct trace_reader *reader) {
    struct profile *profile = reader->profile;
    stack_id *stacks = xcalloc(reader->memory.count, sizeof *stacks);
    VEC(struct open_span) *lanes = xcalloc(profile->lanes.count, sizeof *lanes);
    size_t next = 0;
    vec_each (event, &reader->memory) {
        for (; next < profile->spans.count && profile->spans.items[next].start_ns <= event->time_ns; next++) {
            const struct span *span = &profile->spans.items[next];
            if (span->kind <= SPAN_PYTHON && span->kind != SPAN_MARK && span->end_ns >= event->time_ns &&
                lanes[span->lane].count < 8 * MAX_DEPTH)
                vec_push(&lanes[span->lane], (struct open_span){span, 0});
        }
        size_t still_open = 0, depth = 0;
        vec_each (open, &lanes[event->lane])
            if (open->span->end_ns >= event->time_ns)
                lanes[event->lane].items[still_open++] = *open;
        frame_id frames[MAX_DEPTH];
        for (lanes[event->lane].count = still_open; still_open && depth < MAX_DEPTH;) {
            struct open_span *open = &lanes[event->lane].items[--still_open];
            frames[depth++] = open->frame = open->frame ? open->frame : frame_of(profile, open->span);
        }
        stacks[event - reader->memory.items] = profile_add_stack(profile, frames, depth);
    }
    for (size_t i = 0; i < profile->lanes.count; i++)
        vec_free(&lanes[i]);
    free(lanes);
    return stacks;
}

struct replay {
    struct profile *profile;
    struct device *device;
    struct history history;
    uint64_t listed_bytes, unlisted_bytes, reserved_bytes;
    size_t oldest_listed;
    bool started;
};

/* Memory that the totals show and the events do not is one block. It starts as what is older than the trace and never
 * freed in it, and is replaced whenever events turn out to be missing. */
static void set_unlisted(struct replay *replay, int64_t time_ns, uint64_t bytes) {
    struct block block = {
        .address = UNLISTED_ADDRESS,
        .size_bytes = bytes,
        .born_ns = replay->started ? time_ns : NO_TIME,
        .stack = profile_add_excuse(replay->profile,
                                    replay->started ? "older than the trace, or from a thread that it does not cover"
                                                    : "older than the trace, and never freed",
                                    0)};
    if (replay->unlisted_bytes)
        history_block_event(&replay->history, replay->device, (struct event){.time_ns = time_ns, .kind = EVENT_FREE},
                            block);
    if (bytes && replay->started)
        history_block_event(&replay->history, replay->device, (struct event){.time_ns = time_ns, .kind = EVENT_ALLOC},
                            block);
    else if (bytes)
        history_older_block(&replay->history, replay->device, block);
    replay->device->unknown |= bytes ? UNKNOWN_BLOCK_COUNT : 0;
    replay->unlisted_bytes = bytes;
}

static void end_listed(struct replay *replay, struct event event, uint64_t address) {
    event.kind = EVENT_FREE;
    replay->listed_bytes -=
        history_block_event(&replay->history, replay->device, event, (struct block){.address = address})->size_bytes;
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

static void match_reserved(struct replay *replay, struct event event, uint64_t reserved_bytes) {
    uint64_t low = LESSER(reserved_bytes, replay->reserved_bytes),
             high = GREATER(reserved_bytes, replay->reserved_bytes);
    event.kind = reserved_bytes == high ? EVENT_SEGMENT_ALLOC : EVENT_SEGMENT_FREE;
    if (replay->started && low != high)
        history_segment_event(
            replay->device, event,
            (struct segment){POOL_ADDRESS + low, high - low, .flags = MEMORY_SAMPLED | MEMORY_MAPPED});
    replay->reserved_bytes = reserved_bytes;
}

static void replay_event(struct replay *replay, const struct memory_event *memory, stack_id stack, uint32_t thread) {
    struct device *device = replay->device;
    struct event event = {.time_ns = memory->time_ns, .stack = stack, .thread = thread};
    bool is_alloc = memory->change_bytes > 0 && !memory->is_failure,
         is_live = map_get(&replay->history.live, memory->address);
    if (is_alloc && is_live)
        end_listed(replay, (struct event){.time_ns = event.time_ns}, memory->address);
    uint64_t change_bytes = memory->is_failure ? 0 : (uint64_t)memory->change_bytes;
    if (memory->allocated_bytes != UINT64_MAX && !(is_alloc && change_bytes > memory->allocated_bytes))
        match_total(replay, event.time_ns, memory->allocated_bytes - change_bytes, memory->address);
    /* The CPU's allocator keeps nothing back. */
    uint64_t reserved_bytes = device->kind == DEVICE_CPU ? 0 : memory->reserved_bytes;
    match_reserved(replay, event, reserved_bytes);
    replay->started = true;
    if (memory->is_failure) {
        event.kind = EVENT_FAILURE;
        event.subject = (uint32_t)device->figures.failures++;
        vec_push(&device->events, event);
        vec_push(&device->failures, (struct failure){.time_ns = event.time_ns,
                                                     .size_bytes = (uint64_t)memory->change_bytes,
                                                     .total_bytes = device->total_bytes,
                                                     .stack = stack});
    } else if (is_alloc) {
        device->figures.allocs++;
        replay->listed_bytes += change_bytes;
        stack = stack ? stack : profile_add_excuse(replay->profile, "no stack: outside every span of the trace", 0);
        history_block_event(
            &replay->history, device, event,
            (struct block){
                .address = memory->address, .size_bytes = change_bytes, .born_ns = event.time_ns, .stack = stack});
    } else {
        device->figures.frees++;
        if (is_live)
            end_listed(replay, event, memory->address);
        if (memory->allocated_bytes != UINT64_MAX)
            match_total(replay, event.time_ns, memory->allocated_bytes, 0);
    }
}

static bool is_on(const struct memory_event *memory, const struct memory_event *first) {
    return memory->type == first->type && (memory->index == first->index || first->type == TYPE_CPU);
}

/* A block whose first event is its free is older than the trace. */
static void add_older_blocks(struct replay *replay, const struct trace_reader *reader, const struct memory_event *first,
                             const stack_id *stacks) {
    struct map seen = {0};
    vec_each (memory, &reader->memory) {
        if (!is_on(memory, first) || memory->is_failure || map_get(&seen, memory->address))
            continue;
        map_put(&seen, memory->address, 1);
        if (memory->change_bytes > 0)
            continue;
        stack_id stack =
            profile_add_excuse(replay->profile, "older than the trace", stacks[memory - reader->memory.items]);
        history_older_block(&replay->history, replay->device,
                            (struct block){.address = memory->address,
                                           .size_bytes = (uint64_t)-memory->change_bytes,
                                           .born_ns = NO_TIME,
                                           .stack = stack});
        replay->listed_bytes -= (uint64_t)memory->change_bytes;
    }
    map_free(&seen);
}

static void replay_device(struct trace_reader *reader, struct device *device, const struct memory_event *first,
                          const stack_id *stacks) {
    struct profile *profile = reader->profile;
    struct replay replay = {profile, device};
    device->unknown = device->kind == DEVICE_CPU ? UNKNOWN_STREAMS
                                                 : UNKNOWN_ASKED_SIZES | UNKNOWN_STREAMS | UNKNOWN_POOLS |
                                                       UNKNOWN_SEGMENTS | UNKNOWN_COMPLETED_FREES;
    add_older_blocks(&replay, reader, first, stacks);
    vec_each (memory, &reader->memory)
        if (is_on(memory, first))
            replay_event(&replay, memory, stacks[memory - reader->memory.items],
                         (uint32_t)profile->lanes.items[memory->lane].id);
    if (replay.reserved_bytes)
        history_final_segment(&replay.history, (struct segment){POOL_ADDRESS, replay.reserved_bytes,
                                                                .flags = MEMORY_SAMPLED | MEMORY_MAPPED});
    history_finish(&replay.history, device);
    vec_each (block, &device->blocks)
        block->flags |= device->kind == DEVICE_CPU ? MEMORY_PLAIN : 0;
    summarize_device(profile, device);
    device->figures.segments = device->kind == DEVICE_CPU ? device->figures.live_blocks : replay.reserved_bytes > 0;
    profile->kept_entries += device->figures.allocs + device->figures.frees;
    if (replay.history.contradictions && device->kind != DEVICE_CPU)
        profile_warn(profile,
                     "The trace lacks some frees on %s. Its totals are the allocator's own, but the bytes of each site "
                     "are an estimate.",
                     device_label(device->kind, device->index).text);
}

void trace_add_memory(struct trace_reader *reader) {
    vec_sort(&reader->memory, by_time);
    stack_id *stacks = find_stacks(reader);
    struct map done = {0};
    vec_each (memory, &reader->memory) {
        bool is_cpu = memory->type == TYPE_CPU, is_known = memory->type == TYPE_CUDA || memory->type == TYPE_HIP;
        enum device_kind kind = is_cpu           ? DEVICE_CPU
                                : !is_known      ? DEVICE_GPU
                                : reader->is_amd ? DEVICE_HIP
                                                 : DEVICE_CUDA;
        int index = is_cpu ? 0 : memory->index;
        uint64_t key = (uint64_t)kind << 32 | (uint32_t)index;
        if (map_get(&done, key) || done.count >= 256)
            continue;
        map_put(&done, key, 1);
        replay_device(reader, profile_device(reader->profile, kind, index), memory, stacks);
    }
    map_free(&done);
    free(stacks);
}
