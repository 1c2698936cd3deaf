/* The calls of a model's layers in its training passes, and where each one's backward pass lies. */
#pragma once

#include "advice/layers.h"

struct layer_call {
    struct layer_place place;
    const struct tensor *first, *end;  /* what it made */
    const struct tensor *input;        /* or NULL */
    const struct tensor *last_dropped; /* the last that only its own backward pass needs, or NULL */
    tick backward_start, backward_end; /* TICK_NEVER if the run was cut off before them */
    uint64_t dropped_bytes;
};

/* They live as long as the subject's arena. */
struct layer_calls {
    struct layer_call *items;
    size_t count, capacity;
    const bool *is_dropped; /* for each of the run's tensors: whether checkpointing its call would let it go */
};

/* Members of a list at that depth count as one call, `group` at a time. */
struct layer_calls layer_calls_of(const struct run *run, size_t depth, uint64_t group);
