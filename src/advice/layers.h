/* Which member of which list of modules a tensor was made in. */
#pragma once

#include "advice/run.h"

enum { MOST_LAYER_DEPTH = 2 };

struct layer_place {
    uint64_t list; /* 0 if it is in none */
    uint64_t number;
    size_t path_length; /* of the list, with its last dot, at the start of the tensor's module */
    bool is_direct;     /* the member itself made it, and not a module inside that */
};

/* At depth 1, `stages.2.blocks.5.mlp` is in member 2 of `stages`; at depth 2, in member 5 of `stages.2.blocks`. */
struct layer_place layer_place_of(const struct tensor *tensor, size_t depth);

static inline uint64_t layer_key(struct layer_place place) {
    return place.list ? hash_step(place.list, place.number) | 1 : 0;
}
