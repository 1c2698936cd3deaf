/* The phases of a training program, as they were recorded, or else from the stacks of its allocations. */
#pragma once

#include "frameworks/framework.h"

enum phase { PHASE_FORWARD, PHASE_BACKWARD, PHASE_OPTIMIZER, PHASES };
extern const char *const phase_names[PHASES];

/* Lasts from its first allocation until that of the next. */
struct phase_run {
    enum phase phase;
    uint32_t first_event, last_alloc_event;
};

/* They live as long as the arena. */
struct phases {
    uint8_t *traits; /* enum frame_trait, for each stack */
    struct phase_run *items;
    size_t count;
};

struct phases phases_find(const struct profile *profile, const struct device *device, struct arena *arena);
/* The run that an event lies in; the first, for one before all. There must be a run. */
size_t phases_run_at(const struct phases *phases, uint32_t event);

static inline bool phases_have_optimizer(const struct phases *phases) {
    vec_each (run, phases)
        if (run->phase == PHASE_OPTIMIZER)
            return true;
    return false;
}

struct phase_peak {
    const char *name;
    uint64_t peak_bytes;
};

/* Highest first. */
struct phase_peaks {
    struct phase_peak items[PHASES];
    size_t count;
    bool are_recorded;
};

/* Empty unless there is more than one phase, and one of them is known to hold the peak. */
struct phase_peaks phase_peaks(const struct profile *profile, const struct device *device, const struct phases *phases);
