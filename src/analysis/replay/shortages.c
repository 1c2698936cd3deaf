#include "analysis/replay/shortages.h"

#include "analysis/replay/allocator.h"
#include "frameworks/pytorch_calls.h"
#include "profile/pools.h"

struct reader {
    const struct profile *profile;
    const struct device *device;
    const struct homes *homes;
    const struct allocator_settings *settings;
    bool stacks_tell;
    uint64_t reserved_bytes, peak_bytes;
    uint32_t *blocks_in;   /* for each segment */
    int64_t garbage_count; /* the default pool's large segments that have no block */
    bool *was_requested;   /* for each block, whether its free has been asked for */
    struct shortages found;
};

static bool is_cached(const struct device *device, const struct segment *segment) {
    return pool_of_segment(device, segment)->model == MODEL_PYTORCH_CACHING;
}

/* NULL unless the event is of this kind, and its segment is PyTorch's. */
static const struct segment *segment_of(const struct reader *reader, const struct event *event, enum event_kind kind) {
    if (event->kind != kind)
        return NULL;
    const struct segment *segment = &reader->device->segments.items[event->subject];
    return is_cached(reader->device, segment) ? segment : NULL;
}

/* Unless PyTorch is asked for every context, what the program frees bears the stack of its allocation, or none. */
static bool frees_have_own_stacks(const struct device *device) {
    enum { CONVINCING_COUNT = 8 };
    size_t same = 0;
    bool has_stacks = false;
    vec_each (block, &device->blocks) {
        if (block->alloc_event == NO_EVENT)
            continue;
        stack_id allocated_at = device->events.items[block->alloc_event].stack;
        has_stacks = has_stacks || allocated_at;
        if (block->free_event == NO_EVENT)
            continue;
        if (device->events.items[block->free_event].stack != allocated_at)
            return true;
        same++;
    }
    return has_stacks && same < CONVINCING_COUNT;
}

static bool can_be_garbage(const struct reader *reader, uint32_t index) {
    if (index == NO_HOME)
        return false;
    const struct segment *segment = &reader->device->segments.items[index];
    return reader->homes->pool_of_segment[index] == DEFAULT_POOL && !(segment->flags & MEMORY_MAPPED) &&
           segment->size_bytes > ALLOCATOR_SMALL_SEGMENT;
}

static void count_block_in(struct reader *reader, uint32_t block) {
    uint32_t home = reader->homes->segment_of_block[block];
    if (can_be_garbage(reader, home) && reader->blocks_in[home]++ == 0)
        reader->garbage_count--;
}

static void count_block_out(struct reader *reader, uint32_t block) {
    uint32_t home = reader->homes->segment_of_block[block];
    if (can_be_garbage(reader, home) && --reader->blocks_in[home] == 0)
        reader->garbage_count++;
}

static void count_segment_in(struct reader *reader, uint32_t index) {
    reader->reserved_bytes += reader->device->segments.items[index].size_bytes;
    if (can_be_garbage(reader, index))
        reader->garbage_count++;
}

static bool is_late_free(const struct reader *reader, const struct event *event) {
    if (event->kind != EVENT_FREE || !reader->was_requested[event->subject])
        return false;
    return event[-1].kind != EVENT_FREE_REQUESTED || event[-1].subject != event->subject;
}

/* The allocator does all its work for a request under the request's stack. In a recording of ours a failure's stack may
 * be another than that of the calls to the driver before it. */
static bool is_for_request(const struct reader *reader, const struct event *event, const struct event *anchor) {
    if (event->stack == anchor->stack)
        return true;
    bool is_own_recording = profile_is_recording(reader->profile);
    return is_own_recording && anchor->kind == EVENT_FAILURE &&
           pytorch_steering_call(reader->profile, event->stack) != STEERS_EMPTY_CACHE;
}

/* Goes back from `anchor` through what the allocator tried first, and gives the earliest event of that. */
static const struct event *read_attempts(const struct reader *reader, const struct event *anchor,
                                         struct shortage *shortage, uint64_t *before_bytes) {
    const struct event *first = anchor;
    *before_bytes = shortage->settled_bytes;
    for (; first > reader->device->events.items && is_for_request(reader, first - 1, anchor); first--) {
        const struct segment *given_back = segment_of(reader, first - 1, EVENT_SEGMENT_FREE);
        const struct segment *taken = segment_of(reader, first - 1, EVENT_SEGMENT_ALLOC);
        if (given_back) {
            shortage->gave_back = true;
            *before_bytes += given_back->size_bytes;
        } else if (taken && (taken->flags & MEMORY_MAPPED)) {
            shortage->was_mapped_in_part = true;
            shortage->granted_bytes = GREATER(shortage->granted_bytes, *before_bytes);
            *before_bytes -= taken->size_bytes;
        } else if (is_late_free(reader, first - 1)) {
            shortage->follows_late_frees = true;
        } else {
            break;
        }
    }
    return first;
}

static void add_shortage(struct reader *reader, struct shortage shortage, const struct event *first) {
    struct shortages *found = &reader->found;
    vec_push(&found->list, shortage);
    const struct event *request = &reader->device->events.items[shortage.request_event];
    for (const struct event *event = first; event < request; event++)
        if (event->kind == EVENT_SEGMENT_FREE)
            found->of_segment[event->subject] = (uint32_t)found->list.count;
    if (shortage.is_doubtful)
        found->has_doubtful = true;
    else if (shortage.gave_back || request->kind == EVENT_FAILURE)
        found->has_sure = true;
}

static void note_failure(struct reader *reader, const struct failure *failure) {
    struct shortages *found = &reader->found;
    if (!failure->has_free_bytes)
        return;
    found->device_room_bytes = GREATER(found->device_room_bytes, failure->reserved_bytes + failure->free_bytes);
    if (!failure->size_bytes || failure->size_bytes > ALLOCATOR_MOST_REQUEST)
        return;
    uint64_t segment_bytes = allocator_segment_bytes(reader->settings, failure->size_bytes);
    if (failure->free_bytes >= segment_bytes + allocator_large_segment_bytes(reader->settings))
        found->shows_limit = true;
}

/* Newer releases collect none during a graph's capture, which is never on the default stream. */
static bool may_leave_garbage(const struct reader *reader, const struct event *request, uint32_t pool) {
    const struct device *device = reader->device;
    if (request->kind == EVENT_FAILURE)
        return device->failures.items[request->subject].stream != 0;
    const struct block *block = &device->blocks.items[request->subject];
    return pool != DEFAULT_POOL && block->stream && !(pool_of_block(device, block)->unknown & UNKNOWN_POOLS);
}

/* A request that was denied an oversize hole can take what unmapping leaves of it, and then needs no new pages. */
static bool may_follow_unmapping(const struct reader *reader, const struct event *request) {
    return reader->settings->expandable && reader->settings->max_split_bytes &&
           request > reader->device->events.items && request[-1].kind == EVENT_SEGMENT_FREE;
}

static void read_request(struct reader *reader, const struct event *request) {
    const struct device *device = reader->device;
    struct shortages *found = &reader->found;
    bool failed = request->kind == EVENT_FAILURE;
    const uint32_t *pools = failed ? reader->homes->pool_of_failure : reader->homes->pool_of_block;
    struct shortage shortage = {.request_event = (uint32_t)(request - device->events.items),
                                .pool = pools[request->subject],
                                .settled_bytes = reader->reserved_bytes};
    int64_t garbage_count = reader->garbage_count;
    const struct event *anchor = request;
    while (anchor > device->events.items && segment_of(reader, anchor - 1, EVENT_SEGMENT_ALLOC)) {
        anchor--;
        shortage.granted_bytes = reader->reserved_bytes;
        shortage.settled_bytes -= device->segments.items[anchor->subject].size_bytes;
        if (can_be_garbage(reader, anchor->subject))
            garbage_count--;
    }
    if (!failed && anchor == request && !may_follow_unmapping(reader, request))
        return;
    if (garbage_count > 0 && !may_leave_garbage(reader, request, shortage.pool))
        found->least_collected_bytes = GREATER(found->least_collected_bytes, shortage.settled_bytes);
    if (failed) {
        shortage.was_mapped_in_part = anchor != request;
        note_failure(reader, &device->failures.items[request->subject]);
    } else {
        uint64_t asked_bytes = LESSER(device->blocks.items[request->subject].size_bytes, ALLOCATOR_MOST_REQUEST);
        uint64_t allowed_bytes = shortage.settled_bytes + allocator_segment_bytes(reader->settings, asked_bytes);
        found->least_limit_bytes = GREATER(found->least_limit_bytes, allowed_bytes);
    }
    uint64_t before_bytes;
    const struct event *first = read_attempts(reader, anchor, &shortage, &before_bytes);
    if (!failed && first == anchor)
        return;
    if (!failed && shortage.gave_back && !reader->stacks_tell) {
        /* The driver would not have refused less than it gave at another time. */
        uint64_t wanted_bytes = before_bytes + reader->reserved_bytes - shortage.settled_bytes;
        if (wanted_bytes <= reader->peak_bytes && reader->settings->collection_threshold == 0)
            return;
        shortage.is_doubtful = true;
    }
    add_shortage(reader, shortage, first);
}

static void read_event(struct reader *reader, const struct event *event) {
    const struct device *device = reader->device;
    if (event->kind == EVENT_ALLOC) {
        if (pool_of_block(device, &device->blocks.items[event->subject])->model == MODEL_PYTORCH_CACHING)
            read_request(reader, event);
        count_block_in(reader, event->subject);
    } else if (event->kind == EVENT_FAILURE) {
        read_request(reader, event);
    } else if (event->kind == EVENT_FREE_REQUESTED) {
        reader->was_requested[event->subject] = true;
    } else if (event->kind == EVENT_FREE) {
        count_block_out(reader, event->subject);
    } else if (segment_of(reader, event, EVENT_SEGMENT_ALLOC)) {
        count_segment_in(reader, event->subject);
    } else if (segment_of(reader, event, EVENT_SEGMENT_FREE)) {
        reader->reserved_bytes -= device->segments.items[event->subject].size_bytes;
        if (can_be_garbage(reader, reader->homes->segment_given_back[event->subject]))
            reader->garbage_count--;
    }
}

static uint64_t peak_of_segments(const struct reader *reader) {
    uint64_t reserved_bytes = reader->reserved_bytes;
    uint64_t peak_bytes = reserved_bytes;
    vec_each (event, &reader->device->events) {
        if (segment_of(reader, event, EVENT_SEGMENT_ALLOC))
            reserved_bytes += reader->device->segments.items[event->subject].size_bytes;
        else if (segment_of(reader, event, EVENT_SEGMENT_FREE))
            reserved_bytes -= reader->device->segments.items[event->subject].size_bytes;
        peak_bytes = GREATER(peak_bytes, reserved_bytes);
    }
    return peak_bytes;
}

struct shortages shortages_find(const struct profile *profile, const struct device *device, const struct homes *homes,
                                const struct allocator_settings *settings, struct arena *arena) {
    struct reader reader = {.profile = profile,
                            .device = device,
                            .homes = homes,
                            .settings = settings,
                            .stacks_tell = frees_have_own_stacks(device),
                            .blocks_in = arena_array(arena, uint32_t, device->segments.count + 1),
                            .was_requested = arena_array(arena, bool, device->blocks.count + 1),
                            .found.of_segment = arena_array(arena, uint32_t, device->segments.count + 1)};
    for (uint32_t i = 0; i < device->segments.count; i++)
        if (device->segments.items[i].at_start && is_cached(device, &device->segments.items[i]))
            count_segment_in(&reader, i);
    for (uint32_t i = 0; i < device->blocks.count; i++)
        if (device->blocks.items[i].alloc_event == NO_EVENT)
            count_block_in(&reader, i);
    reader.peak_bytes = peak_of_segments(&reader);
    vec_each (event, &device->events)
        read_event(&reader, event);
    return reader.found;
}
