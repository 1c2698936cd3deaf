#include "capture/backends/torch/growth.h"

#include "base/numbers.h"

#define LEAST_GROWTH (256 * KIB)

enum {
    SCALE_FACTOR = 8,
    /* Batches of varying size often make the bytes rise a few times in a row, but not the number of blocks. */
    RISES_WITH_BLOCKS = 3,
    RISES_IN_BYTES_ALONE = 9,
    /* The first level comes before the optimizer has made its state. */
    WARM_UP_STEPS = 1,
    /* Each optimizer and each cache sets a record or two as it starts. */
    SETTLING_RECORDS = 4,
    RECORDS_OF_GROWTH = 8,
    /* A walk is made again at a level higher by a quarter. After this many, the level must double. */
    EAGER_WALKS = 6,
};

static void end_stretch(struct growth_scale *scale, bool is_first) {
    if (!is_first && scale->floor.bytes > scale->floor_before.bytes) {
        scale->rises++;
        scale->rises_in_blocks = scale->floor.blocks > scale->floor_before.blocks ? scale->rises_in_blocks + 1 : 0;
    } else {
        scale->start_bytes = scale->floor.bytes;
        scale->rises = 0;
        scale->rises_in_blocks = 0;
    }
    scale->floor_before = scale->floor;
}

static bool is_rising(const struct growth_scale *scale) {
    bool is_steady = scale->rises_in_blocks >= RISES_WITH_BLOCKS || scale->rises >= RISES_IN_BYTES_ALONE;
    return is_steady && scale->floor_before.bytes - scale->start_bytes >= LEAST_GROWTH;
}

static bool follow_floors(struct growth *growth, struct growth_level level) {
    bool is_growing = false;
    uint64_t width = 1;
    for (struct growth_scale *scale = growth->scales; scale < growth->scales + GROWTH_SCALES; scale++) {
        if (growth->steps % width == 0 || level.bytes < scale->floor.bytes)
            scale->floor = level;
        if ((growth->steps + 1) % width == 0)
            end_stretch(scale, growth->steps < width);
        is_growing |= is_rising(scale);
        width *= SCALE_FACTOR;
    }
    growth->steps++;
    return is_growing;
}

/* A loop that trains two models in turn, as a GAN does, grows in only some of what we take for its steps. */
static bool follow_records(struct growth *growth, struct growth_level level) {
    if (level.bytes <= growth->record.bytes || level.blocks <= growth->record.blocks)
        return false;
    growth->record = level;
    growth->records++;
    if (growth->records == SETTLING_RECORDS)
        growth->settled_bytes = level.bytes;
    return growth->records >= RECORDS_OF_GROWTH && level.bytes - growth->settled_bytes >= LEAST_GROWTH;
}

bool growth_step_ended(struct growth *growth, struct growth_level level, enum walk_moment *moment) {
    bool is_growing = follow_floors(growth, level);
    is_growing |= follow_records(growth, level);
    uint64_t rise_bytes = growth->walks < EAGER_WALKS ? growth->walked_bytes / 4 : growth->walked_bytes;
    bool is_much_higher = level.bytes >= growth->walked_bytes + GREATER(rise_bytes, LEAST_GROWTH);
    bool has_begun_to_grow = is_growing && !growth->has_walked_growth;
    if (growth->steps <= WARM_UP_STEPS || !(is_much_higher || has_begun_to_grow))
        return false;
    growth->walks++;
    growth->walked_bytes = level.bytes;
    growth->has_walked_growth |= is_growing;
    *moment = is_growing ? WALK_GROWTH : WALK_STEP;
    return true;
}
