/* How large each pass's batch is, and which tensors would shrink with it. */
#pragma once

#include "advice/run.h"

enum batch_link {
    LINK_NONE,
    LINK_DOUBTFUL,
    LINK_SURE,
    LINK_SQUARED, /* it has a number for each pair of samples */
};

struct batches {
    const uint8_t *links;   /* enum batch_link, for each of the run's tensors */
    uint64_t training_size; /* the largest; 0 if it is not known */
    uint64_t evaluation_size;
};

/* They live as long as the subject's arena. */
struct batches batches_of(const struct run *run);
/* For each of the run's tensors, whether it is autocast's copy of a weight. It lives as long as the subject's arena. */
const bool *batches_find_weight_copies(const struct run *run);
