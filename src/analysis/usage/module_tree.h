/* What was live at one moment, as a tree of the job's modules with like layers folded. */
#pragma once

#include "analysis/usage/tensors.h"

struct module_node {
    const char *name;       /* its path from the model; at depth 0, the model's name or a note that there is none */
    const char *own_name;   /* the end of that, after the path of the node above it */
    const char *class_name; /* NULL if it is not known */
    size_t depth;
    uint32_t parent;        /* its place in the tree; at depth 0, that of the node itself */
    uint64_t bytes, blocks; /* with all that is below it */
    uint64_t category_bytes[CATEGORIES];
};

/* Each node is followed by those below it, largest first. They live as long as the subject's arena. */
struct module_tree {
    struct module_node *items;
    size_t count;
    uint32_t *node_of_tensor; /* the deepest that holds it, for each of the tensors that the tree was made of */
};

struct module_tree module_tree_of(const struct subject *subject, struct live_tensors tensors);
