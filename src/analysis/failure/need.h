/* The live bytes that the step which failed would have needed at least. */
#pragma once

#include "analysis/failure/layers.h"

/* What the figure counts beyond the live bytes and the request. */
enum need_basis {
    NEED_OF_REQUEST,         /* nothing */
    NEED_OF_LAYERS,          /* the layers that had yet to run */
    NEED_OF_LOGITS,          /* those, and the loss of a language model */
    NEED_OF_GRADIENTS,       /* the gradients that the backward pass had yet to make */
    NEED_OF_OPTIMIZER_STATE, /* the state that the optimizer had yet to make */
    NEED_OF_STEP_BEFORE,     /* the rest of the step before, scaled to this one's sizes */
};

struct failure_need {
    uint64_t bytes;
    enum need_basis basis;
    bool covers_whole_step; /* a whole step like it was seen, so little can be missing */
    struct layer_progress progress;
};

struct failure_need need_at_failure(const struct failure_scene *scene);
