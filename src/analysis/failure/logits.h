/* What a language model's loss adds after its last layer, which is often a quarter of a training step. */
#pragma once

#include "analysis/failure/layers.h"

/* The live bytes as the backward pass begins, at least. 0 unless the failure is in the forward pass of a model that is
 * known to give each token a score for each word of its vocabulary. */
uint64_t logits_need(const struct failure_scene *scene, const struct layer_progress *progress);
