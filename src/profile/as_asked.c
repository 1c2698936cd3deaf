#include "profile/as_asked.h"

#include "base/numbers.h"

struct builder {
    const struct profile *profile;
    struct as_asked *asked;
    size_t source_count, next_late, next_pause;
    struct map waiting; /* address -> block + 1 */
    bool has_paused;
};

static bool needs_change(const struct device *device) {
    vec_each (block, &device->blocks)
        if (block->asked_bytes || (block->flags & MEMORY_FREED_LATE))
            return true;
    return device->late_frees.count > 0;
}

static struct block asked_block(struct block block) {
    if (block.asked_bytes && block.asked_bytes < block.size_bytes) {
        block.padding_bytes = (uint32_t)LESSER(block.size_bytes - block.asked_bytes, UINT32_MAX);
        block.size_bytes = block.asked_bytes;
    }
    block.asked_bytes = 0;
    block.alloc_event = NO_EVENT;
    block.free_event = NO_EVENT;
    return block;
}

static void add_event(struct builder *builder, struct event event) {
    struct device *device = &builder->asked->device;
    uint32_t index = (uint32_t)device->events.count;
    if (index)
        event.time_ns = GREATER(event.time_ns, vec_last(&device->events)->time_ns);
    if (event.kind == EVENT_ALLOC)
        device->blocks.items[event.subject].alloc_event = index;
    if (event.kind == EVENT_FREE)
        device->blocks.items[event.subject].free_event = index;
    vec_push(&device->events, event);
    vec_push(&builder->asked->source_counts, (uint32_t)builder->source_count);
}

/* An allocator completes frees on its way to a request or to giving segments back, and so under the stack of that. */
static void add_completion(struct builder *builder, uint32_t block, int64_t time_ns) {
    const struct device *source = builder->asked->source;
    struct event event = {.time_ns = time_ns, .subject = block, .kind = EVENT_FREE};
    if (builder->source_count < source->events.count && source->events.items[builder->source_count].kind != EVENT_FREE)
        event.stack = source->events.items[builder->source_count].stack;
    add_event(builder, event);
}

/* False if no block waits there. */
static bool complete_free(struct builder *builder, uint64_t address, int64_t time_ns) {
    uint64_t number = map_take(&builder->waiting, address);
    if (!number)
        return false;
    builder->asked->device.blocks.items[number - 1].flags &= (uint8_t)~MEMORY_WAITING;
    add_completion(builder, (uint32_t)(number - 1), time_ns);
    return true;
}

static void add_late_free(struct builder *builder, const struct late_free *late) {
    /* A block that we do not know was freed before the history began, unless that was in a pause. */
    if (complete_free(builder, late->address, late->time_ns) || builder->has_paused)
        return;
    struct device *device = &builder->asked->device;
    vec_push(&device->blocks, asked_block((struct block){.address = late->address,
                                                         .size_bytes = late->asked_bytes,
                                                         .stream = late->stream,
                                                         .born_ns = NO_TIME,
                                                         .pool = late->pool}));
    add_completion(builder, (uint32_t)device->blocks.count - 1, late->time_ns);
}

/* Completions are not recorded during a pause, so all that wait at its start complete there. */
static void pass_pauses_until(struct builder *builder, int64_t time_ns) {
    const struct profile *profile = builder->profile;
    for (; builder->next_pause < profile->pauses.count; builder->next_pause++) {
        int64_t start_ns = profile->pauses.items[builder->next_pause].start_ns;
        if (start_ns >= time_ns)
            return;
        if (start_ns <= profile->history_start_ns)
            continue;
        builder->has_paused = true;
        VEC(uint64_t) addresses = {0};
        for (size_t i = 0; i < builder->waiting.capacity; i++)
            if (builder->waiting.slots[i].value)
                vec_push(&addresses, builder->waiting.slots[i].key);
        vec_each (address, &addresses)
            complete_free(builder, *address, start_ns);
        vec_free(&addresses);
    }
}

static void add_due_late_frees(struct builder *builder) {
    const struct device *source = builder->asked->source;
    for (; builder->next_late < source->late_frees.count; builder->next_late++) {
        const struct late_free *late = &source->late_frees.items[builder->next_late];
        if (late->events_before > builder->source_count)
            return;
        pass_pauses_until(builder, late->time_ns);
        add_late_free(builder, late);
    }
}

static void add_free(struct builder *builder, struct event event) {
    struct block *block = &builder->asked->device.blocks.items[event.subject];
    struct event request = event;
    request.kind = EVENT_FREE_REQUESTED;
    add_event(builder, request);
    if (block->flags & MEMORY_FREED_LATE) {
        block->flags |= MEMORY_WAITING;
        map_put(&builder->waiting, block->address, (uint64_t)event.subject + 1);
    } else {
        add_event(builder, event);
    }
}

struct as_asked as_asked_of(const struct profile *profile, const struct device *device) {
    struct as_asked asked = {.device = *device, .source = device, .differs = needs_change(device)};
    if (!asked.differs)
        return asked;
    memset(&asked.device.events, 0, sizeof asked.device.events);
    memset(&asked.device.blocks, 0, sizeof asked.device.blocks);
    vec_each (block, &device->blocks)
        vec_push(&asked.device.blocks, asked_block(*block));
    struct builder builder = {.profile = profile, .asked = &asked};
    vec_each (event, &device->events) {
        add_due_late_frees(&builder);
        pass_pauses_until(&builder, event->time_ns);
        builder.source_count++;
        if (event->kind == EVENT_FREE)
            add_free(&builder, *event);
        else
            add_event(&builder, *event);
    }
    add_due_late_frees(&builder);
    map_free(&builder.waiting);
    return asked;
}

void as_asked_free(struct as_asked *asked) {
    if (!asked->differs)
        return;
    vec_free(&asked->device.events);
    vec_free(&asked->device.blocks);
    vec_free(&asked->source_counts);
}

size_t as_asked_moment(const struct as_asked *asked, size_t source_count) {
    if (!asked->differs)
        return source_count;
    size_t moment = 0;
    while (source_count && moment < asked->source_counts.count && asked->source_counts.items[moment] < source_count)
        moment++;
    return source_count ? moment + 1 : 0;
}

const struct event *as_asked_source_event(const struct as_asked *asked, const struct event *event) {
    if (!asked->differs)
        return event;
    return &asked->source->events.items[asked->source_counts.items[event - asked->device.events.items] - 1];
}
