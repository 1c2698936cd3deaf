/* A device's history, replayed through the model of PyTorch's allocator with something changed. */
#pragma once

#include "analysis/naming/sites.h"
#include "analysis/replay/allocator.h"

struct whatif_question {
    const struct allocator_settings *settings; /* in place of the run's own, or NULL; they need a model */
    uint64_t capacity_bytes;                   /* 0 if not asked */
    const bool *is_left_out;                   /* for each site, or NULL */
    bool wants_least_capacity;
};

static inline bool whatif_asks_for_change(struct whatif_question question) {
    return question.settings || question.capacity_bytes || question.is_left_out;
}

struct replay {
    uint64_t peak_bytes, peak_reserved_bytes;
    uint64_t allocs, same_addresses;
    const struct event *refused; /* the request that did not fit, if one did not */
    bool fits;
};

/* Why an answer is an estimate. */
enum whatif_caveat {
    CAVEAT_UNKNOWN_SETTINGS,
    CAVEAT_PARTIAL_RUN,
    CAVEAT_OLDER_MEMORY,
    CAVEAT_COARSE_SOURCE,
    CAVEAT_RAN_OUT,
    CAVEAT_INEXACT_MODEL,
    CAVEAT_NO_MODEL,
    CAVEATS
};

#define NO_CAPACITY UINT64_MAX

struct whatif {
    bool has_model;                                        /* if not, only live bytes are replayed */
    uint64_t recorded_peak_bytes, recorded_reserved_bytes; /* of the history */
    struct replay unchanged, changed;
    uint64_t least_capacity_bytes; /* NO_CAPACITY if none would do */
    bool caveats[CAVEATS];
};

/* The device's pool that the model imitates, or NULL. */
const struct pool *whatif_modelled_pool(const struct device *device);
/* Those that the run had. False if it had others too, which the model lacks. */
bool whatif_own_settings(const struct profile *profile, const struct device *device,
                         struct allocator_settings *settings);
/* The device must have a history. */
struct whatif whatif_answer(const struct profile *profile, const struct sites *sites, const struct device *device,
                            struct whatif_question question);
