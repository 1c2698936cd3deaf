#include "analysis/failure/space.h"

#include "analysis/replay/counted.h"
#include "base/numbers.h"
#include "frameworks/pytorch_settings.h"
#include "profile/pools.h"

/* A pool rounds a request up to a segment, and a driver keeps some of what it calls free for itself. So a request may
 * be refused with this much to spare. */
#define ROUNDING_BYTES (32 * MIB)

/* The hole before a segment's block of this index, or for its number of blocks, the hole at its end. */
static uint64_t hole_before(const struct layout *layout, const struct laid_segment *laid, size_t index) {
    uint64_t start = 0, end = laid->segment.size_bytes;
    if (index > 0) {
        const struct laid_block *before = &layout->blocks.items[laid->first_block + index - 1];
        start = before->offset + before->held_bytes;
    }
    if (index < laid->block_count)
        end = layout->blocks.items[laid->first_block + index].offset;
    return end > start ? end - start : 0;
}

static void measure_segments(const struct failure_scene *scene, struct failure_space *space) {
    const struct subject *subject = scene->subject;
    vec_each (laid, &scene->layout.segments) {
        space->idle_bytes += segment_idle_bytes(laid);
        for (size_t i = 0; i <= laid->block_count; i++)
            space->largest_hole_bytes = GREATER(space->largest_hole_bytes, hole_before(&scene->layout, laid, i));
        if ((laid->segment.flags & MEMORY_SAMPLED) && segment_idle_bytes(laid))
            space->layout_is_sampled = true;
        if (subject->framework && pool_of_segment(subject->device, &laid->segment)->owner == OWNER_NO_FRAMEWORK)
            space->bypassing_bytes += laid->segment.size_bytes - segment_idle_bytes(laid);
    }
}

static struct allocator_settings settings_at_failure(const struct failure_scene *scene) {
    return allocator_settings_at(scene->subject->profile, scene->subject->device, scene->failure->time_ns);
}

static void measure_device(const struct failure *failure, struct failure_space *space) {
    uint64_t free_bytes = failure->free_bytes;
    if (failure->has_free_bytes) {
        uint64_t accounted_bytes = failure->reserved_bytes + free_bytes;
        space->others_bytes = space->total_bytes - LESSER(accounted_bytes, space->total_bytes);
        space->device_had_room = free_bytes > ROUNDING_BYTES && failure->size_bytes <= free_bytes - ROUNDING_BYTES;
        /* What seemed to be enough, and was not, could not be had. */
        if (!space->device_had_room && failure->size_bytes <= free_bytes)
            free_bytes = 0;
    } else {
        uint64_t rest_bytes = space->total_bytes - LESSER(failure->reserved_bytes, space->total_bytes);
        space->device_had_room =
            rest_bytes > USUAL_OVERHEAD_BYTES && failure->size_bytes < rest_bytes - USUAL_OVERHEAD_BYTES;
        free_bytes = space->device_had_room || failure->size_bytes > rest_bytes ? rest_bytes : 0;
    }
    /* A driver that takes memory only when it is first used lets a program reserve more than there is. */
    space->offered_bytes = failure->reserved_bytes + free_bytes;
    if (space->total_bytes && !failure->has_free_bytes)
        space->offered_bytes = LESSER(space->offered_bytes, space->total_bytes);
    space->usable_bytes = space->offered_bytes;
}

static void find_limit(const struct failure_scene *scene, struct failure_space *space) {
    const struct failure *failure = scene->failure;
    if (!pools_with_model(scene->subject->device))
        return;
    double fraction = settings_at_failure(scene).memory_fraction;
    if (fraction > 0 && space->total_bytes) {
        /* It bounds only what the framework's allocator takes. */
        uint64_t limit_bytes = (uint64_t)(fraction * (double)space->total_bytes) + space->bypassing_bytes;
        if (limit_bytes < space->offered_bytes) {
            space->memory_fraction = fraction;
            space->usable_bytes = limit_bytes;
            space->is_limited = true;
        }
    } else if (space->device_had_room && failure->has_free_bytes) {
        /* Nothing else makes PyTorch refuse what the driver has. Its snapshots do not say where the limit is. */
        space->memory_fraction = fraction;
        space->usable_bytes = failure->reserved_bytes;
        space->is_limited = true;
    }
}

struct failure_space space_at_failure(const struct failure_scene *scene) {
    const struct failure *failure = scene->failure;
    struct failure_space space = {.total_bytes = failure->total_bytes};
    if (!space.total_bytes)
        space.total_bytes = scene->subject->device->total_bytes;
    measure_segments(scene, &space);
    measure_device(failure, &space);
    find_limit(scene, &space);
    return space;
}

static bool history_is_whole(const struct failure_scene *scene) {
    const struct profile *profile = scene->subject->profile;
    const struct device *device = scene->subject->device;
    vec_each (segment, &device->segments)
        if (segment->at_start)
            return false;
    return device->events.count && !profile->dropped_entries && !profile->pauses.count &&
           !(device->unknown & (UNKNOWN_SEGMENTS | UNKNOWN_ASKED_SIZES));
}

/* Expandable segments give back the whole pages of any hole, and leave no end of a segment that is too short to use. */
static uint64_t estimate_gain(const struct failure_scene *scene, uint64_t page_bytes) {
    uint64_t gain_bytes = 0;
    vec_each (laid, &scene->layout.segments) {
        if (pool_is_private(scene->subject->profile, laid->segment.pool))
            continue;
        for (size_t i = 0; i < laid->block_count; i++)
            gain_bytes += hole_before(&scene->layout, laid, i) / page_bytes * page_bytes;
        uint64_t end_bytes = hole_before(&scene->layout, laid, laid->block_count);
        bool follows_larger_block = laid->block_count && end_bytes < laid->held_bytes / laid->block_count;
        gain_bytes += follows_larger_block ? end_bytes : end_bytes / page_bytes * page_bytes;
    }
    return gain_bytes;
}

bool space_gains_from_expandable_segments(const struct failure_scene *scene, const struct failure_space *space) {
    const struct subject *subject = scene->subject;
    const struct failure *failure = scene->failure;
    struct allocator_settings settings = settings_at_failure(scene);
    if (!pools_with_model(subject->device) || settings.expandable)
        return false;
    /* A replay stops at the first request that does not fit, which after several failures may be another one. */
    if (!history_is_whole(scene) || subject->device->figures.failures > 1) {
        uint64_t spare_bytes = space->usable_bytes - LESSER(failure->reserved_bytes, space->usable_bytes);
        return spare_bytes + estimate_gain(scene, allocator_large_segment_bytes(&settings)) >= failure->size_bytes;
    }
    settings.expandable = true;
    settings.memory_fraction = 0;
    struct whatif_question question = {.settings = &settings, .capacity_bytes = space->usable_bytes};
    return whatif_answer_as_counted(subject->profile, subject->sites, subject->device, question).changed.fits;
}
