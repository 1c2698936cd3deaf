/* Which of a model's layers a pass had reached, and what the layers still to come would have added. It needs a
 * recording's facts about tensors. The layers are those whose parameters are on the device. */
#pragma once

#include "analysis/failure/scene.h"

struct layer_progress {
    size_t layer, layer_count; /* from 1; both 0 if the failure was in no list of layers */
    uint64_t needed_bytes;     /* live, at least; 0 if nothing could be extrapolated */
    uint64_t end_bytes;        /* live after the last layer of a forward pass, at least */
    size_t layers_added;       /* how many that counts beyond this one */
};

/* In a forward pass, each layer still to come keeps what like layers before it have kept. In another pass, this gives
 * only the place. */
struct layer_progress layers_progress(const struct failure_scene *scene);

/* Finds the next part of a module's path that is a number, as the 7 of `layers.7.mlp`. Gives where it starts, or NULL.
 */
const char *layers_next_number(const char *path);
