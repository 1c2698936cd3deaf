#include "analysis/usage/waste.h"

#include "base/numbers.h"
#include "frameworks/framework.h"
#include "profile/as_asked.h"
#include "profile/history.h"
#include "profile/pools.h"

static size_t reserved_peak_moment(const struct profile *profile, const struct device *device) {
    struct level level = level_at_start(device), best = level;
    size_t first = history_events_before_reset(profile, device), moment = 0;
    for (size_t i = 0; i < device->events.count; i++) {
        level_apply(&level, device, &device->events.items[i]);
        if (i < first || level.reserved_bytes > best.reserved_bytes ||
            (level.reserved_bytes == best.reserved_bytes && level.live_bytes > best.live_bytes)) {
            best = level;
            moment = i + 1;
        }
    }
    return moment;
}

/* For each block, whether its free had been asked for by then. */
static bool *find_waiting(const struct device *device, size_t moment) {
    bool *is_waiting = xcalloc(device->blocks.count + 1, sizeof *is_waiting);
    for (size_t i = 0; i < moment; i++)
        if (device->events.items[i].kind == EVENT_FREE_REQUESTED)
            is_waiting[device->events.items[i].subject] = true;
    if (!device->events.count)
        for (size_t i = 0; i < device->blocks.count; i++)
            is_waiting[i] = device->blocks.items[i].flags & MEMORY_WAITING;
    return is_waiting;
}

static uint64_t rounding_of(const struct pool *pool) {
    const struct framework *owner = framework_of_owner(pool->owner);
    return owner && pool->model != MODEL_NONE ? owner->rounding_bytes : 1;
}

static struct usage usage_of(const struct device *device, const struct layout *layout, const struct laid_segment *laid,
                             const bool *is_waiting) {
    struct usage usage = {
        .stream = laid->segment.stream, .pool = laid->segment.pool, .reserved_bytes = laid->segment.size_bytes};
    uint64_t left_bytes = usage.reserved_bytes, unit = rounding_of(pool_of_segment(device, &laid->segment));
    for (size_t i = 0; i < laid->block_count; i++) {
        const struct laid_block *each = &layout->blocks.items[laid->first_block + i];
        uint64_t size_bytes = LESSER(each->block->size_bytes, left_bytes);
        uint64_t held_bytes = LESSER(GREATER(each->held_bytes, round_up(size_bytes, unit)), left_bytes);
        if (is_waiting[each->block - device->blocks.items])
            usage.waiting_bytes += size_bytes;
        else
            usage.used_bytes += size_bytes;
        usage.rounding_bytes += held_bytes - size_bytes;
        left_bytes -= held_bytes;
    }
    if (laid->block_count)
        usage.hole_bytes = left_bytes;
    else
        usage.free_segment_bytes = left_bytes;
    return usage;
}

static void add_usage(struct usage *sum, struct usage part) {
    sum->reserved_bytes += part.reserved_bytes;
    sum->used_bytes += part.used_bytes;
    sum->waiting_bytes += part.waiting_bytes;
    sum->rounding_bytes += part.rounding_bytes;
    sum->hole_bytes += part.hole_bytes;
    sum->free_segment_bytes += part.free_segment_bytes;
}

static int by_unused(const void *left, const void *right) {
    const struct usage *a = left, *b = right;
    return ORDER(b->reserved_bytes - b->used_bytes, a->reserved_bytes - a->used_bytes);
}

struct waste waste_at_reserved_peak(const struct profile *profile, const struct device *device, struct arena *arena) {
    if ((device->unknown & UNKNOWN_SEGMENTS) || !device->segments.count)
        return (struct waste){0};
    struct waste waste = {.moment = reserved_peak_moment(profile, device)};
    struct as_asked asked = as_asked_of(profile, device);
    size_t asked_moment = as_asked_moment(&asked, waste.moment);
    bool *is_waiting = find_waiting(&asked.device, asked_moment);
    struct layout layout = layout_after(&asked.device, asked_moment);
    struct map places = {0};
    waste.items = arena_array(arena, struct usage, layout.segments.count + 1);
    vec_each (laid, &layout.segments) {
        struct usage usage = usage_of(&asked.device, &layout, laid, is_waiting);
        uint64_t key = hash_step(hash_step(1, usage.stream), usage.pool);
        if (!map_get(&places, key)) {
            waste.items[waste.count++] = (struct usage){.stream = usage.stream, .pool = usage.pool};
            map_put(&places, key, waste.count);
        }
        add_usage(&waste.items[map_get(&places, key) - 1], usage);
        add_usage(&waste.total, usage);
    }
    vec_sort(&waste, by_unused);
    waste.is_known = waste.total.reserved_bytes == device->figures.peak_reserved_bytes;
    map_free(&places);
    layout_free(&layout);
    free(is_waiting);
    as_asked_free(&asked);
    return waste;
}
