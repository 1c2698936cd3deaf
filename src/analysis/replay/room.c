#include "analysis/replay/room.h"

#include <math.h>

uint64_t room_share(uint64_t bytes, double share) {
    uint64_t share_bytes = (uint64_t)round((double)LESSER(bytes, ROOM_MOST_BYTES) * share);
    return GREATER(share_bytes, 1);
}

uint64_t room_range_on(uint64_t device_bytes) {
    uint64_t bytes = LESSER(device_bytes, ROOM_MOST_BYTES);
    return bytes + bytes / 8;
}

uint64_t room_collection_level(const struct allocator_settings *settings, uint64_t limit_bytes) {
    if (!limit_bytes || settings->collection_threshold == 0)
        return 0;
    return room_share(limit_bytes, settings->collection_threshold);
}

static uint64_t whole_of(uint64_t share_bytes, double share) {
    return (uint64_t)LESSER((double)share_bytes / share, (double)ROOM_MOST_BYTES);
}

bool room_knows_limit(const struct survey *survey) {
    return survey->settings.memory_fraction > 0 && survey->device->total_bytes;
}

uint64_t room_recorded_limit(const struct survey *survey) {
    if (room_knows_limit(survey))
        return room_share(survey->device->total_bytes, survey->settings.memory_fraction);
    double threshold = survey->settings.collection_threshold;
    uint64_t limit_bytes = survey->shortages.least_limit_bytes;
    if (threshold > 0)
        limit_bytes = GREATER(limit_bytes, whole_of(survey->shortages.least_collected_bytes + 1, threshold));
    return limit_bytes;
}

uint64_t room_recorded_capacity(const struct survey *survey) {
    return GREATER(survey->peak_reserved_bytes, survey->shortages.device_room_bytes);
}

uint64_t room_recorded_range(const struct survey *survey, struct guesses guesses) {
    if (survey->settings.reservation_bytes)
        return survey->settings.reservation_bytes;
    if (survey->device->total_bytes)
        return room_range_on(survey->device->total_bytes);
    return guesses.filled_device ? room_range_on(room_recorded_capacity(survey)) : 0;
}
