/* Tensors and modules, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analysis/usage/groups.h"
#include "analysis/usage/module_tree.h"
#include "base/terminal.h"

/* The largest groups. */
json_t *tensor_groups_json(const struct profile *profile, const struct sites *sites, struct tensor_groups groups);

/* Tensors of one shape and one owner, with like layers folded. */
struct tensor_kind {
    const char *name; /* as in "9 x float32 [16, 1024] in layers.*.mlp" */
    uint64_t bytes, blocks;
    struct live_tensor example; /* of its largest group */
    bool has_one_role, has_one_operator;
};

struct tensor_kinds {
    struct tensor_kind *items;
    size_t count;
    uint64_t bytes; /* of all the groups */
};

/* The `most` kinds that hold the most. They live as long as the subject's arena. */
struct tensor_kinds largest_tensors(const struct subject *subject, struct tensor_groups groups, size_t most);

/* The `most_nodes` largest nodes, each with what most of it is for. */
void module_tree_print(struct terminal *terminal, const struct module_tree *tree, uint64_t total_bytes,
                       size_t most_nodes);
json_t *module_tree_json(const struct module_tree *tree);
