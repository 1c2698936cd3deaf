/* The segments are the state at the end of the trace; what the trace does not explain was there before it. */
#include "import/torch/devices.h"

#include "base/numbers.h"
#include "base/units.h"
#include "profile/history.h"
#include "profile/summarize.h"

/* So that no sum of them can overflow. */
#define MOST_SIZE_BYTES (UINT64_C(1) << 50)
#define MOST_TOTAL_BYTES (UINT64_C(1) << 62)

struct builder {
    struct tree *tree;
    struct device *device;
    struct history history;
    uint64_t total_bytes;
    uint64_t final_bytes, final_reserved_bytes;
};

static bool is_sane(struct builder *builder, uint64_t size_bytes) {
    builder->total_bytes += size_bytes > MOST_SIZE_BYTES ? MOST_TOTAL_BYTES : size_bytes;
    return builder->total_bytes < MOST_TOTAL_BYTES;
}

static void add_entry(struct builder *builder, const struct entry *entry, int64_t time_ns) {
    struct device *device = builder->device;
    struct event event = {.time_ns = time_ns, .stack = entry->stack};
    struct block block = {.address = entry->address,
                          .size_bytes = entry->size_bytes,
                          .stream = entry->stream,
                          .born_ns = NO_TIME,
                          .pool = entry->pool};
    bool is_mapped = entry->action == WORD_segment_map || entry->action == WORD_segment_unmap;
    struct segment segment = {entry->address, entry->size_bytes, entry->stream,
                              entry->stack,   entry->pool,       entry->flags | (is_mapped ? MEMORY_MAPPED : 0)};
    switch (entry->action) {
    case WORD_alloc:
        block.born_ns = time_ns;
        block.stack = entry->stack;
        device->figures.allocs++;
        history_block_event(&builder->history, device, event, block);
        break;
    case WORD_free_requested:
    case WORD_free_completed:
    case WORD_free:
        event.kind = entry->action == WORD_free_requested ? EVENT_FREE_REQUESTED : EVENT_FREE;
        device->figures.frees += event.kind == EVENT_FREE;
        builder->history.contradictions +=
            history_block_event(&builder->history, device, event, block)->size_bytes != entry->size_bytes;
        break;
    case WORD_segment_alloc:
    case WORD_segment_map:
    case WORD_segment_free:
    case WORD_segment_unmap:
        event.kind = entry->action == WORD_segment_alloc || entry->action == WORD_segment_map ? EVENT_SEGMENT_ALLOC
                                                                                              : EVENT_SEGMENT_FREE;
        history_segment_event(device, event, segment);
        break;
    case WORD_oom:
        event.kind = EVENT_FAILURE;
        event.subject = (uint32_t)device->figures.failures++;
        vec_push(&device->events, event);
        vec_push(&device->failures, (struct failure){.time_ns = time_ns,
                                                     .size_bytes = entry->size_bytes,
                                                     .stream = entry->stream,
                                                     .stack = entry->stack,
                                                     .has_free_bytes = entry->address <= INT64_MAX,
                                                     .free_bytes = entry->address <= INT64_MAX ? entry->address : 0});
        break;
    default:
        break;
    }
}

static bool add_trace(struct builder *builder, struct values trace, struct torch_clock clock) {
    int64_t time_ns = 0;
    vec_reserve(&builder->device->events, trace.count);
    vec_each (item, &trace) {
        struct entry entry;
        if (!tree_entry(builder->tree, *item, &entry))
            continue;
        if (entry.action != WORD_oom && entry.action != WORDS && !is_sane(builder, entry.size_bytes))
            return false;
        if (clock.first_us < 0)
            time_ns = item - trace.items;
        else if (entry.time_us >= clock.first_us && entry.time_us <= clock.last_us)
            time_ns = GREATER(time_ns, (entry.time_us - clock.first_us) * 1000); /* the system's clock can step back */
        add_entry(builder, &entry, time_ns);
    }
    return true;
}

static bool add_final_block(struct builder *builder, struct values dict, const struct segment *segment,
                            uint64_t *address) {
    struct tree *tree = builder->tree;
    struct value state = tree_get(dict, WORD_state);
    uint64_t held_bytes = tree_number(dict, WORD_size, 0),
             size_bytes = tree_number(dict, WORD_requested_size, held_bytes);
    struct block given = {.address = tree_number(dict, WORD_address, *address),
                          .size_bytes = size_bytes,
                          .stream = segment->stream,
                          .born_ns = NO_TIME};
    *address = given.address + held_bytes;
    if (value_is(state, WORD_inactive))
        return true;
    if (tree_get(dict, WORD_requested_size).type != VALUE_NUMBER)
        builder->device->unknown |= UNKNOWN_ASKED_SIZES;
    struct values history = tree_content(tree, tree_get(dict, WORD_history), OBJECT_LIST);
    stack_id stack = tree_stack(
        tree, tree_get(history.count ? tree_content(tree, history.items[0], OBJECT_DICT) : dict, WORD_frames));
    struct block *block = history_final_block(&builder->history, builder->device, given);
    block->stack = block->stack ? block->stack : stack;
    block->pool = segment->pool;
    block->padding_bytes =
        held_bytes > block->size_bytes ? (uint32_t)LESSER(held_bytes - block->size_bytes, UINT32_MAX) : 0;
    block->flags |=
        value_is(state, WORD_active_pending_free) || value_is(state, WORD_active_awaiting_free) ? MEMORY_WAITING : 0;
    builder->final_bytes += size_bytes;
    return is_sane(builder, size_bytes);
}

static bool add_final_segment(struct builder *builder, struct values dict) {
    struct tree *tree = builder->tree;
    struct segment segment = {
        .address = tree_number(dict, WORD_address, 0),
        .size_bytes = tree_number(dict, WORD_total_size, tree_number(dict, WORD_size, 0)),
        .stream = tree_number(dict, WORD_stream, 0),
        .stack = tree_stack(tree, tree_get(dict, WORD_frames)),
        .pool = tree_pool(tree, tree_get(dict, WORD_segment_pool_id)),
        .flags = (tree_number(dict, WORD_is_expandable, 0) ? MEMORY_MAPPED : 0) |
                 (value_is(tree_get(dict, WORD_segment_type), WORD_small) ? MEMORY_SMALL : 0) |
                 (tree_number(dict, WORD_sampled, 0) ? MEMORY_SAMPLED : 0),
    };
    history_final_segment(&builder->history, segment);
    builder->final_reserved_bytes += segment.size_bytes;
    builder->device->figures.segments++;
    struct values blocks = tree_content(tree, tree_get(dict, WORD_blocks), OBJECT_LIST);
    uint64_t address = segment.address;
    vec_each (block, &blocks)
        if (!add_final_block(builder, tree_content(tree, *block, OBJECT_DICT), &segment, &address))
            return false;
    return is_sane(builder, segment.size_bytes);
}

/* Unless it is asked for every context, PyTorch gives a free the stack of its allocation. */
static bool frees_have_their_own_stacks(const struct device *device) {
    size_t same = 0, other = 0;
    vec_each (block, &device->blocks)
        if (block->stack && block->alloc_event != NO_EVENT && block->free_event != NO_EVENT)
            ++*(device->events.items[block->free_event].stack == block->stack ? &same : &other);
    return other || same < 8;
}

static void explain_missing_stacks(struct profile *profile, struct device *device) {
    bool has_free_stacks = frees_have_their_own_stacks(device), any_stack = false;
    vec_each (event, &device->events)
        any_stack |= event->stack != 0;
    stack_id unrecorded = profile_add_excuse(profile, "no stack: memory history was not being recorded", 0);
    stack_id kept = profile_add_excuse(profile, "older than the trace, and never freed", 0);
    stack_id bare = profile_add_excuse(profile,
                                       any_stack ? "no stack: from a thread with no Python frames, as in backward"
                                                 : "no stack: the history was recorded without stacks",
                                       0);
    vec_each (block, &device->blocks) {
        stack_id freed_at = block->free_event == NO_EVENT ? 0 : device->events.items[block->free_event].stack;
        if (!block->stack && !has_free_stacks)
            block->stack = freed_at;
        if (!block->stack)
            block->stack = !device->events.count            ? unrecorded
                           : block->alloc_event != NO_EVENT ? bare
                           : block->free_event == NO_EVENT
                               ? kept
                               : profile_add_excuse(profile, "older than the trace", freed_at);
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
    else if (figures->peak_bytes > figures->reserved_at_peak_bytes)
        profile_warn(builder->tree->profile,
                     "The blocks of %s exceed its segments: %s is in use at the peak, and only %s reserved. PyTorch's "
                     "allocator cannot have written this.",
                     label.text, units_bytes(figures->peak_bytes).text,
                     units_bytes(figures->reserved_at_peak_bytes).text);
}

bool torch_read_device(struct tree *tree, struct device *device, struct values trace, struct values segments,
                       struct torch_clock clock) {
    struct builder builder = {tree, device};
    bool sane = add_trace(&builder, trace, clock);
    vec_each (segment, &segments)
        sane = sane && add_final_segment(&builder, tree_content(tree, *segment, OBJECT_DICT));
    history_end_leftovers(&builder.history, device);
    history_finish(&builder.history, device);
    if (!sane)
        return false;
    device->unknown |= !device->events.count ? UNKNOWN_HISTORY : clock.first_us < 0 ? UNKNOWN_TIME : 0;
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
