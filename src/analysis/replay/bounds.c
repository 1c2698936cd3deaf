#include "analysis/replay/bounds.h"

#include <math.h>

#include "analysis/replay/room.h"
#include "base/numbers.h"

/* PyTorch's segment for a request is larger than it by less than this. */
#define MOST_SEGMENT_ROUNDING (20 * MIB)

/* The figures start anew when the program resets its peak, and the outline does not. */
static void take_whole_peaks(const struct device *device, struct bounds *bounds) {
    bounds->recorded_peak_bytes = GREATER(bounds->recorded_peak_bytes, device->figures.peak_bytes);
    bounds->recorded_reserved_bytes = GREATER(bounds->recorded_reserved_bytes, device->figures.peak_reserved_bytes);
    vec_each (bucket, &device->outline) {
        bounds->recorded_peak_bytes = GREATER(bounds->recorded_peak_bytes, bucket->highest_bytes);
        bounds->recorded_reserved_bytes = GREATER(bounds->recorded_reserved_bytes, bucket->reserved_bytes);
    }
}

static uint64_t peak_without(const struct device *device, const struct sites *sites, const bool *is_left_out) {
    uint64_t bytes = 0;
    vec_each (holder, &device->holders)
        if (!is_left_out[sites->of_stack[holder->stack]])
            bytes += holder->peak_bytes;
    return bytes;
}

/* As in a replay, a request that failed must now succeed. */
static uint64_t most_asked_at_failures(const struct device *device) {
    uint64_t bytes = 0;
    vec_each (failure, &device->failures)
        bytes =
            GREATER(bytes, LESSER(failure->live_bytes, ROOM_MOST_BYTES) + LESSER(failure->size_bytes, ROOM_MOST_BYTES));
    return bytes;
}

/* The size of a device on which the allocator may take this much. */
static uint64_t capacity_for(const struct whatif *answer, uint64_t bytes) {
    double capacity = answer->memory_fraction > 0 ? ceil((double)bytes / answer->memory_fraction) : (double)bytes;
    if (capacity >= (double)ROOM_MOST_BYTES)
        return NO_CAPACITY;
    return answer->memory_fraction > 0 ? (uint64_t)capacity : bytes;
}

/* Without a model only live bytes count, and their peak is exact. With one, an allocator that has room for all that it
 * reserved, and for a request that failed, does what it did. 0 if no capacity is known to do. */
static uint64_t capacity_that_is_enough(const struct device *device, struct whatif_question question,
                                        const struct whatif *answer, const struct bounds *bounds) {
    if (!answer->has_model)
        return GREATER(bounds->recorded_peak_bytes, most_asked_at_failures(device));
    if (answer->has_other_settings || question.is_left_out)
        return 0;
    uint64_t refused_bytes = 0;
    vec_each (failure, &device->failures)
        refused_bytes = GREATER(refused_bytes, LESSER(failure->size_bytes, ROOM_MOST_BYTES) + MOST_SEGMENT_ROUNDING);
    uint64_t bytes = capacity_for(answer, bounds->recorded_reserved_bytes + refused_bytes);
    return bytes == NO_CAPACITY ? 0 : bytes;
}

/* Adds what the figures know beyond the history. Gives the bytes that are thus known to be needed at once. */
static uint64_t add_whole_run(const struct device *device, const struct sites *sites, const bool *is_left_out,
                              struct bounds *bounds) {
    take_whole_peaks(device, bounds);
    uint64_t known_bytes = is_left_out ? peak_without(device, sites, is_left_out) : bounds->recorded_peak_bytes;
    bounds->peak_bytes = GREATER(bounds->peak_bytes, known_bytes);
    bounds->peak_reserved_bytes = GREATER(bounds->peak_reserved_bytes, known_bytes);
    return is_left_out ? bounds->peak_bytes : GREATER(known_bytes, most_asked_at_failures(device));
}

struct bounds bounds_of(const struct profile *profile, const struct sites *sites, const struct device *device,
                        struct whatif_question question, const struct whatif *answer, uint64_t needed_bytes) {
    bool lacks_history = coverage_lacks_history(profile);
    struct bounds bounds = {.shortfall = coverage_shortfall(profile),
                            .recorded_peak_bytes = answer->recorded_peak_bytes,
                            .recorded_reserved_bytes = answer->recorded_reserved_bytes,
                            .peak_bytes = answer->changed.peak_bytes,
                            .peak_reserved_bytes = answer->changed.peak_reserved_bytes};
    /* A replay that starts in the middle inherits segments that were laid out with other room, so it may fail where the
     * run would not. Then only live bytes bound what is needed. */
    bool replay_can_refute = !lacks_history || !answer->has_model;

    uint64_t floor_bytes = 0;
    if (lacks_history || profile->pauses.count)
        floor_bytes = capacity_for(answer, add_whole_run(device, sites, question.is_left_out, &bounds));
    bounds.least_capacity_bytes = GREATER(floor_bytes, replay_can_refute ? answer->least_capacity_bytes : 0);
    if (bounds.shortfall == SHORTFALL_OUT_OF_MEMORY && !question.is_left_out) {
        floor_bytes = GREATER(floor_bytes, capacity_for(answer, needed_bytes));
        bounds.peak_bytes = GREATER(bounds.peak_bytes, needed_bytes);
        bounds.peak_reserved_bytes = GREATER(bounds.peak_reserved_bytes, needed_bytes);
        bounds.is_extrapolated = floor_bytes > bounds.least_capacity_bytes;
        bounds.least_capacity_bytes = GREATER(bounds.least_capacity_bytes, floor_bytes);
    }

    if (bounds.shortfall != SHORTFALL_NONE) {
        bounds.is_lower_bound = true;
    } else if (lacks_history) {
        bounds.enough_bytes = capacity_that_is_enough(device, question, answer, &bounds);
        bounds.is_lower_bound = !bounds.enough_bytes || bounds.least_capacity_bytes < bounds.enough_bytes;
    }

    uint64_t room_bytes = answer->device_bytes;
    bool is_refuted = (room_bytes && room_bytes < floor_bytes) || (replay_can_refute && !answer->changed.fits);
    bool is_proven = !bounds.is_lower_bound || (bounds.enough_bytes && room_bytes >= bounds.enough_bytes);
    if (!answer->needs_capacity && is_refuted)
        bounds.fit = FIT_NO;
    else if (!answer->needs_capacity && is_proven)
        bounds.fit = FIT_YES;

    bool goes_as_recorded = lacks_history && bounds.fit == FIT_YES && !question.is_left_out;
    if (goes_as_recorded)
        bounds.peak_reserved_bytes = bounds.recorded_reserved_bytes;
    bounds.peaks_are_lower_bounds = bounds.is_lower_bound && !goes_as_recorded;
    return bounds;
}
