/* A device's history, replayed through the model of PyTorch's allocator with something changed. */
#pragma once

#include "analysis/naming/sites.h"
#include "analysis/replay/allocator.h"

struct whatif_question {
    const char *settings;    /* as in PYTORCH_CUDA_ALLOC_CONF, applied over the run's own; or NULL */
    uint64_t capacity_bytes; /* 0 if not asked */
    const bool *is_left_out; /* for each site, or NULL */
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

enum { MOST_CAVEATS = 8 };
#define NO_CAPACITY UINT64_MAX

struct whatif {
    bool has_model; /* if not, the device is not PyTorch's, and only live bytes are replayed */
    uint64_t recorded_peak_bytes, recorded_reserved_bytes; /* of the history */
    struct replay unchanged, changed;
    uint64_t least_capacity_bytes;     /* NO_CAPACITY if none would do */
    const char *caveats[MOST_CAVEATS]; /* why the answer is an estimate */
    size_t caveat_count;
};

bool whatif_answer(const struct profile *profile, const struct sites *sites, const struct device *device,
                   struct whatif_question question, struct whatif *answer, struct error *error);
