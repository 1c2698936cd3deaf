/* Tensors and modules, as text and as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/usage/module_tree.h"

/* The largest groups. */
json_t *tensor_groups_json(const struct profile *profile, const struct sites *sites, struct tensor_groups groups);

/* The `most_nodes` largest nodes, each with what most of it is for. */
void module_tree_print(FILE *stream, const struct module_tree *tree, uint64_t total_bytes, size_t most_nodes);
json_t *module_tree_json(const struct module_tree *tree);
