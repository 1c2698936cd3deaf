/* The segments are the state at the end of the trace; what the trace does not explain was there before it. */
#include "import/torch/devices.h"

#include "base/numbers.h"
#include "base/units.h"
#include "import/torch/skipped.h"
#include "profile/history.h"
#include "profile/summarize.h"

/* Limits on each size and on all of them together, so that no sum can overflow. */
#define MOST_SIZE_BYTES (UINT64_C(1) << 50)
#define MOST_TOTAL_BYTES (UINT64_C(1) << 62)

struct builder {
    struct tree *tree;
    struct device *device;
    struct history history;
    struct skipped_actions skipped;
    uint64_t total_bytes, unknown_entries;
    uint64_t final_bytes, final_reserved_bytes;
};

/* Adds a size to the running total, and says whether both are within their limits. */
static bool accept_size(struct builder *builder, uint64_t size_bytes) {
    if (size_bytes > MOST_SIZE_BYTES)
        return false;
    builder->total_bytes += size_bytes;
    return builder->total_bytes < MOST_TOTAL_BYTES;
}

static inline struct block block_of(const struct entry *entry) {
    return (struct block){.address = entry->address,
                          .size_bytes = entry->size_bytes,
                          .stream = entry->stream,
                          .born_ns = NO_TIME,
                          .pool = entry->pool,
                          .flags = entry->flags & MEMORY_PLAIN};
}

static void add_alloc(struct builder *builder, const struct entry *entry, struct event event) {
    struct block block = block_of(entry);
    block.born_ns = event.time_ns;
    block.stack = entry->stack;
    event.kind = EVENT_ALLOC;
    builder->device->figures.allocs++;
    history_block_event(&builder->history, builder->device, &event, &block);
}

static inline void add_free(struct builder *builder, const struct entry *entry, struct event event,
                            enum event_kind kind) {
    event.kind = kind;
    if (kind == EVENT_FREE)
        builder->device->figures.frees++;
    struct block block = block_of(entry);
    const struct block *freed = history_block_event(&builder->history, builder->device, &event, &block);
    if (freed->size_bytes != entry->size_bytes)
        builder->history.contradictions++;
}

static void add_segment_event(struct device *device, const struct entry *entry, struct event event,
                              enum event_kind kind) {
    /* A plain block is its own segment. Its export has both entries only because PyTorch's tools need them. */
    if (entry->flags & MEMORY_PLAIN)
        return;
    struct segment segment = {.address = entry->address,
                              .size_bytes = entry->size_bytes,
                              .stream = entry->stream,
                              .stack = entry->stack,
                              .pool = entry->pool,
                              .flags = entry->flags};
    if (entry->action == WORD_segment_map || entry->action == WORD_segment_unmap)
        segment.flags |= MEMORY_MAPPED;
    event.kind = kind;
    history_segment_event(device, event, segment);
}

static void add_failure(struct device *device, const struct entry *entry, struct event event) {
    event.kind = EVENT_FAILURE;
    event.subject = (uint32_t)device->figures.failures++;
    vec_push(&device->events, event);
    struct failure failure = {.time_ns = event.time_ns,
                              .size_bytes = entry->size_bytes,
                              .stream = entry->stream,
                              .stack = entry->stack,
                              .pool = entry->pool};
    /* This kind of entry has the device's free bytes in place of an address. */
    if (entry->address <= INT64_MAX) {
        failure.has_free_bytes = true;
        failure.free_bytes = entry->address;
    }
    vec_push(&device->failures, failure);
}

/* With only the allocations, or only the frees, no level but the last can be told. */
static bool lacks_history(const struct builder *builder) {
    return builder->skipped.allocs || builder->skipped.frees;
}

/* Then no segment is kept, since the final ones alone would pass for the level of the whole run. */
static bool lacks_reserved(const struct builder *builder) {
    return builder->skipped.segments && !lacks_history(builder);
}

static void add_entry(struct builder *builder, const struct entry *entry, int64_t time_ns) {
    bool is_of_segment = entry->action == WORD_segment_alloc || entry->action == WORD_segment_free ||
                         entry->action == WORD_segment_map || entry->action == WORD_segment_unmap;
    if ((lacks_history(builder) && entry->action != WORD_oom) || (lacks_reserved(builder) && is_of_segment))
        return;
    struct event event = {.time_ns = time_ns, .stack = entry->stack};
    switch (entry->action) {
    case WORD_alloc:
        add_alloc(builder, entry, event);
        break;
    case WORD_free_requested:
        add_free(builder, entry, event, builder->skipped.completed_frees ? EVENT_FREE : EVENT_FREE_REQUESTED);
        break;
    case WORD_free_completed:
    case WORD_free:
        add_free(builder, entry, event, EVENT_FREE);
        break;
    case WORD_segment_alloc:
    case WORD_segment_map:
        add_segment_event(builder->device, entry, event, EVENT_SEGMENT_ALLOC);
        break;
    case WORD_segment_free:
    case WORD_segment_unmap:
        add_segment_event(builder->device, entry, event, EVENT_SEGMENT_FREE);
        break;
    case WORD_oom:
        add_failure(builder->device, entry, event);
        break;
    case WORD_snapshot:
    case WORD_annotate:
        break;
    default:
        builder->unknown_entries++;
        break;
    }
}

static bool add_trace(struct builder *builder, struct values trace, struct torch_clock clock) {
    int64_t time_ns = 0;
    vec_reserve(&builder->device->events, trace.count);
    vec_each (item, &trace) {
        const struct entry *entry = tree_entry(builder->tree, *item);
        if (!entry) {
            builder->unknown_entries++;
            continue;
        }
        /* A request that failed may be of any size, and some actions make no use of theirs. */
        bool size_counts = entry->action != WORD_oom && entry->action != WORD_snapshot &&
                           entry->action != WORD_annotate && entry->action != WORDS;
        if (size_counts && !accept_size(builder, entry->size_bytes))
            return false;
        /* With no times, an entry's place in the trace stands in for its time. */
        if (clock.first_us < 0)
            time_ns = item - trace.items;
        else if (entry->time_us >= clock.first_us && entry->time_us <= clock.last_us)
            time_ns = GREATER(time_ns, (entry->time_us - clock.first_us) * 1000); /* the system's clock can step back */
        add_entry(builder, entry, time_ns);
    }
    return true;
}

/* Older releases keep a block's frames in the first item of its `history`. */
static stack_id stack_of_final_block(struct tree *tree, struct values dict) {
    struct values history = tree_content(tree, tree_get(dict, WORD_history), OBJECT_LIST);
    if (history.count)
        dict = tree_content(tree, history.items[0], OBJECT_DICT);
    return tree_stack(tree, tree_get(dict, WORD_frames));
}

/* A block that gives no address lies at `*address`, which is then moved past it. */
static bool add_final_block(struct builder *builder, struct values dict, const struct segment *segment,
                            uint64_t *address) {
    struct tree *tree = builder->tree;
    struct value state = tree_get(dict, WORD_state);
    uint64_t held_bytes = tree_number(dict, WORD_size, 0);
    uint64_t size_bytes = tree_number(dict, WORD_requested_size, held_bytes);
    struct block given = {.address = tree_number(dict, WORD_address, *address),
                          .size_bytes = size_bytes,
                          .stream = segment->stream,
                          .born_ns = NO_TIME,
                          .flags = segment->flags & MEMORY_PLAIN};
    *address = given.address + held_bytes;
    if (value_is(state, WORD_inactive) || (builder->skipped.completed_frees && state_is_waiting(state)))
        return true;
    if (tree_get(dict, WORD_requested_size).type != VALUE_NUMBER)
        builder->device->unknown |= UNKNOWN_ASKED_SIZES;
    stack_id stack = stack_of_final_block(tree, dict);
    struct block *block = history_final_block(&builder->history, builder->device, given);
    if (!block->stack)
        block->stack = stack;
    block->pool = segment->pool;
    uint64_t padding_bytes = held_bytes > block->size_bytes ? held_bytes - block->size_bytes : 0;
    block->padding_bytes = (uint32_t)LESSER(padding_bytes, UINT32_MAX);
    if (state_is_waiting(state))
        block->flags |= MEMORY_WAITING;
    builder->final_bytes += size_bytes;
    return accept_size(builder, size_bytes);
}

static bool add_final_segment(struct builder *builder, struct values dict) {
    struct tree *tree = builder->tree;
    struct segment segment = {
        .address = tree_number(dict, WORD_address, 0),
        .size_bytes = tree_number(dict, WORD_total_size, tree_number(dict, WORD_size, 0)),
        .stream = tree_number(dict, WORD_stream, 0),
        .stack = tree_stack(tree, tree_get(dict, WORD_frames)),
        .pool = tree_pool(tree, tree_get(dict, WORD_segment_pool_id)),
    };
    if (tree_number(dict, WORD_is_expandable, 0))
        segment.flags |= MEMORY_MAPPED;
    if (value_is(tree_get(dict, WORD_segment_type), WORD_small))
        segment.flags |= MEMORY_SMALL;
    if (tree_number(dict, WORD_sampled, 0))
        segment.flags |= MEMORY_SAMPLED;
    if (tree_number(dict, WORD_plain, 0))
        segment.flags |= MEMORY_PLAIN;
    else if (!lacks_reserved(builder))
        history_final_segment(&builder->history, segment);
    if (!lacks_reserved(builder))
        builder->final_reserved_bytes += segment.size_bytes;
    builder->device->figures.segments++;
    struct values blocks = tree_content(tree, tree_get(dict, WORD_blocks), OBJECT_LIST);
    uint64_t address = segment.address;
    vec_each (block, &blocks)
        if (!add_final_block(builder, tree_content(tree, *block, OBJECT_DICT), &segment, &address))
            return false;
    return accept_size(builder, segment.size_bytes);
}

/* Unless it is asked for every context, PyTorch gives a free the stack of its allocation. */
static bool frees_have_their_own_stacks(const struct device *device) {
    enum { CONVINCING_COUNT = 8 };
    size_t same = 0;
    vec_each (block, &device->blocks) {
        if (!block->stack || block->alloc_event == NO_EVENT || block->free_event == NO_EVENT)
            continue;
        if (device->events.items[block->free_event].stack != block->stack)
            return true;
        same++;
    }
    return same < CONVINCING_COUNT;
}

static bool any_event_has_stack(const struct device *device) {
    vec_each (event, &device->events)
        if (event->stack)
            return true;
    return false;
}

static void explain_missing_stacks(struct profile *profile, struct device *device) {
    bool has_free_stacks = frees_have_their_own_stacks(device);
    stack_id unrecorded = profile_add_missing_stack(profile, "no stack: memory history was not being recorded", 0);
    stack_id never_freed = profile_add_missing_stack(profile, "older than the trace, and never freed", 0);
    const char *why_no_frames = any_event_has_stack(device)
                                    ? "no stack: from a thread with no Python frames, as in backward"
                                    : "no stack: the history was recorded without stacks";
    stack_id no_frames = profile_add_missing_stack(profile, why_no_frames, 0);
    vec_each (block, &device->blocks) {
        if (block->stack)
            continue;
        stack_id freed_at = block->free_event == NO_EVENT ? 0 : device->events.items[block->free_event].stack;
        if (freed_at && !has_free_stacks)
            block->stack = freed_at;
        else if (device->unknown & UNKNOWN_HISTORY)
            block->stack = unrecorded;
        else if (block->alloc_event != NO_EVENT)
            block->stack = no_frames;
        else if (block->free_event == NO_EVENT)
            block->stack = never_freed;
        else
            block->stack = profile_add_missing_stack(profile, "older than the trace", freed_at);
    }
}

static void warn_of_contradictions(const struct builder *builder) {
    const struct device *device = builder->device;
    const struct figures *figures = &device->figures;
    struct device_label label = device_label(device->kind, device->index);
    if (builder->history.contradictions || figures->live_bytes != builder->final_bytes ||
        figures->reserved_bytes != builder->final_reserved_bytes)
        profile_warn(
            builder->tree->profile,
            "The trace of %s disagrees with its final state, as when entries are missing. The peak is an estimate.",
            label.text);
    else if (figures->peak_bytes > figures->reserved_at_peak_bytes && !lacks_reserved(builder))
        profile_warn(builder->tree->profile,
                     "The blocks of %s exceed its segments: %s is in use at the peak, and only %s reserved. PyTorch's "
                     "allocator cannot have written this.",
                     label.text, units_bytes(figures->peak_bytes).text,
                     units_bytes(figures->reserved_at_peak_bytes).text);
}

static void note_what_is_left_out(const struct builder *builder) {
    struct profile *profile = builder->tree->profile;
    struct device *device = builder->device;
    struct device_label label = device_label(device->kind, device->index);
    if (lacks_history(builder)) {
        device->unknown |= UNKNOWN_HISTORY | UNKNOWN_COUNTS;
        profile_warn(profile,
                     "The history of %s has no %s, as with skip_actions, so its peak is unknown and only its final "
                     "state is shown.",
                     label.text, builder->skipped.allocs ? "allocations" : "frees");
    } else if (lacks_reserved(builder)) {
        device->unknown |= UNKNOWN_RESERVED | UNKNOWN_SEGMENTS;
        profile_warn(profile,
                     "The history of %s lacks segments being taken or given back, as with skip_actions, so its "
                     "reserved memory is unknown.",
                     label.text);
    }
    if (builder->skipped.completed_frees)
        device->unknown |= UNKNOWN_COMPLETED_FREES;
    if (builder->unknown_entries)
        profile_warn(profile, "Entries of %s whose action memprof does not know are left out: %s.", label.text,
                     units_count(builder->unknown_entries).text);
}

bool torch_read_device(struct tree *tree, struct device *device, struct values trace, struct values segments,
                       struct torch_clock clock, bool is_ours) {
    struct builder builder = {.tree = tree, .device = device};
    if (!is_ours)
        builder.skipped = torch_find_skipped(tree, trace, segments);
    bool sane = add_trace(&builder, trace, clock);
    for (size_t i = 0; sane && i < segments.count; i++)
        sane = add_final_segment(&builder, tree_content(tree, segments.items[i], OBJECT_DICT));
    history_end_leftovers(&builder.history, device);
    history_finish(&builder.history, device);
    if (!sane)
        return false;
    if (!device->events.count)
        device->unknown |= UNKNOWN_HISTORY;
    else if (clock.first_us < 0)
        device->unknown |= UNKNOWN_TIME;
    note_what_is_left_out(&builder);
    explain_missing_stacks(tree->profile, device);
    summarize_device(tree->profile, device);
    warn_of_contradictions(&builder);
    device->figures.live_bytes = LESSER(builder.final_bytes, device->figures.peak_bytes);
    device->figures.reserved_bytes = builder.final_reserved_bytes;
    device->figures.peak_reserved_bytes = GREATER(device->figures.peak_reserved_bytes, builder.final_reserved_bytes);
    tree->profile->kept_entries += device->events.count;
    if (device->events.count)
        tree->profile->end_ns = GREATER(tree->profile->end_ns, vec_last(&device->events)->time_ns);
    return true;
}
