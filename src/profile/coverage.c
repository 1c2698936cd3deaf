#include "profile/coverage.h"

#include "base/text.h"

/* A block's birth is known even where the ring has dropped its allocation. */
static bool allocates_after(const struct device *device, int64_t time_ns) {
    vec_each (block, &device->blocks)
        if (block->born_ns > time_ns)
            return true;
    return device->figures.peak_ns > time_ns;
}

/* Where times tie, as in a file that counts in microseconds, the order of the events tells. */
static bool allocation_follows_last_failure(const struct device *device) {
    bool has_allocation = false;
    for (size_t i = device->events.count; i > 0; i--) {
        if (device->events.items[i - 1].kind == EVENT_FAILURE)
            return has_allocation;
        if (device->events.items[i - 1].kind == EVENT_ALLOC)
            has_allocation = true;
    }
    return false;
}

/* Work that was queued before a failure may run after it, so only the call that launches it counts. */
static bool launches_kernel_after(const struct profile *profile, int64_t time_ns) {
    struct map late_calls = {0};
    bool is_found = false;
    vec_each (span, &profile->spans) {
        if (span->kind == SPAN_CALL && span->correlation && span->start_ns > time_ns)
            map_put(&late_calls, span->correlation, 1);
        else if (span->kind == SPAN_KERNEL && map_get(&late_calls, span->correlation))
            is_found = true;
    }
    map_free(&late_calls);
    return is_found;
}

bool coverage_ends_at_failure(const struct profile *profile, const struct device *device) {
    if (!device->failures.count || allocation_follows_last_failure(device))
        return false;
    int64_t failed_ns = vec_last(&device->failures)->time_ns;
    /* Without a clock, the times of two devices cannot be compared. */
    if (device->unknown & UNKNOWN_TIME)
        return true;
    /* A job may go on elsewhere, but tensors on the host are also made by the code that reports the error. */
    vec_each (each, &profile->devices)
        if ((each == device || !device_kind_is_host(each->kind)) && allocates_after(each, failed_ns))
            return false;
    return !launches_kernel_after(profile, failed_ns);
}

enum shortfall coverage_shortfall(const struct profile *profile) {
    vec_each (device, &profile->devices)
        if (coverage_ends_at_failure(profile, device))
            return SHORTFALL_OUT_OF_MEMORY;
    if (profile->is_cut_to_window)
        return SHORTFALL_WINDOW;
    if (profile->ending && !text_is(profile_text(profile, profile->ending), ENDING_OF_DUMP))
        return SHORTFALL_ENDING;
    vec_each (device, &profile->devices)
        if (device->unknown & UNKNOWN_EARLIER_BLOCKS)
            return SHORTFALL_LATE_START;
    return SHORTFALL_NONE;
}
