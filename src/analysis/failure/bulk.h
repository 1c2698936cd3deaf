/* What the memory of a job that is too large is mostly for, and so what would make it smaller. */
#pragma once

#include "analysis/failure/need.h"
#include "frameworks/trainers.h"

enum bulk_kind {
    BULK_UNKNOWN,
    BULK_OF_BATCH, /* activations, temporaries and inputs */
    BULK_OF_KV_CACHE,
    BULK_OF_WEIGHTS, /* and of their gradients */
    BULK_OF_OPTIMIZER_STATE,
    BULK_OF_OPTIMIZER_TEMPORARIES,
};

struct failure_bulk {
    enum bulk_kind kind;
    uint64_t category_bytes[CATEGORIES]; /* of what was live */
    const struct block *input;           /* the largest that the model was given in this step, or NULL */
    bool is_loading;                     /* a model was being built, loaded or moved */
    bool is_evaluating;                  /* the model was not called for training */
    bool keeps_graph;                    /* most of what the pass holds is saved for a backward pass */
    struct training_setup setup;
};

struct failure_bulk bulk_at_failure(const struct failure_scene *scene, const struct failure_need *need);
