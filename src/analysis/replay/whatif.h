/* A device's history, replayed through the model of PyTorch's allocator with something changed. */
#pragma once

#include "analysis/replay/player.h"

struct whatif_question {
    const struct allocator_settings *settings; /* in place of the run's own, or NULL; they need a model */
    uint64_t capacity_bytes;                   /* 0 if not asked. A memory fraction is a share of it. */
    const bool *is_left_out;                   /* for each site, or NULL */
    bool wants_least_capacity;
};

static inline bool whatif_asks_for_change(struct whatif_question question) {
    return question.settings || question.capacity_bytes || question.is_left_out;
}

/* Why an answer is an estimate. */
enum whatif_caveat {
    CAVEAT_UNKNOWN_SETTINGS,
    CAVEAT_PARTIAL_RUN,
    CAVEAT_OLDER_MEMORY,
    CAVEAT_COARSE_SOURCE,
    CAVEAT_RAN_OUT,
    CAVEAT_INEXACT_MODEL,
    CAVEAT_NO_MODEL,
    CAVEAT_UNKNOWN_ROOM,
    CAVEAT_UNKNOWN_FRACTION,
    CAVEAT_DOUBTFUL_EMPTYING,
    CAVEAT_POOL_LIVES,
    CAVEAT_ASSUMED_POOLS,
    CAVEATS
};

#define NO_CAPACITY UINT64_MAX

struct whatif {
    bool has_model;                                        /* if not, only live bytes are replayed */
    uint64_t recorded_peak_bytes, recorded_reserved_bytes; /* of the history */
    struct replay unchanged, changed;
    bool has_other_settings; /* those asked about are not the run's own */
    uint64_t device_bytes;   /* that `changed` had to fit in: the capacity, or for a new fraction the device; else 0 */
    bool needs_capacity;     /* `changed` means nothing, since a memory fraction of an unknown size was asked about */
    bool collects_nothing;   /* a threshold for garbage was asked about, which does nothing with no memory fraction */
    double memory_fraction;  /* of each capacity, if it is below 1; else 0 */
    uint64_t least_capacity_bytes; /* NO_CAPACITY if none would do */
    bool caveats[CAVEATS];
    struct error settings_error; /* with CAVEAT_UNKNOWN_SETTINGS */
};

/* The device must have a history. */
struct whatif whatif_answer(const struct profile *profile, const struct sites *sites, const struct device *device,
                            struct whatif_question question);

/* Plays a script on a device of this size, where every request must succeed. The script's own room is not used. */
struct replay whatif_play_within(struct script script, uint64_t capacity_bytes);
/* By bisection: the script fits in the result, and not in 2 MiB less. NO_CAPACITY if it fits in none. */
uint64_t whatif_least_capacity(struct script script);
