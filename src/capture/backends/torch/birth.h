/* Gathers what is known of a tensor as it is allocated. It may run under the allocator's lock, so it only reads. */
#pragma once

#include "capture/backends/torch/job.h"

struct gathered_birth {
    struct tensor_birth birth;
    uint64_t module_keys[JOB_NEAREST_MODULES];
};

/* Gives `room`'s birth, or NULL if the user wants no facts. */
const struct tensor_birth *birth_gather(struct gathered_birth *room, uint64_t address);
