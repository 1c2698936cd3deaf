/* The replay with nothing changed, under the guesses that reproduce the recording best. */
#pragma once

#include "analysis/replay/player.h"

struct baseline {
    struct survey survey; /* the caller frees it with survey_free */
    struct guesses guesses;
    struct replay replay;
};

void baseline_init(struct baseline *baseline, const struct profile *profile, const struct device *device);

static inline bool replay_is_exact(const struct replay *replay, uint64_t recorded_reserved_bytes) {
    return replay->same_addresses == replay->allocs && replay->peak_reserved_bytes == recorded_reserved_bytes;
}
