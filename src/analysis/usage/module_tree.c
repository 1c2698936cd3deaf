#include "analysis/usage/module_tree.h"

#include <string.h>

#include "analysis/naming/modules.h"
#include "base/numbers.h"
#include "profile/tensors.h"

/* No real model is this deep. The rest of a longer path stays in one node. */
enum { MOST_DEPTH = 64 };

struct branch {
    struct module_node node;
    VEC(struct branch *) children;
    uint32_t place; /* in the finished tree: its own, or that of the node above it if it gets none */
};

struct grower {
    struct arena *arena;
    struct map branches; /* a hash of a parent and a name -> the child */
};

static struct branch *child_of(struct grower *grower, struct branch *parent, const char *name, size_t length) {
    uint64_t key = hash_step((uintptr_t)parent, hash_bytes(name, length));
    struct branch *child = (struct branch *)(uintptr_t)map_get(&grower->branches, key);
    if (child)
        return child;
    child = arena_array(grower->arena, struct branch, 1);
    child->node.name = arena_copy(grower->arena, name, length);
    vec_push(&parent->children, child);
    map_put(&grower->branches, key, (uintptr_t)child);
    return child;
}

static void add_to(struct branch *branch, const struct live_tensor *tensor) {
    branch->node.bytes += tensor->block->size_bytes;
    branch->node.blocks++;
    branch->node.category_bytes[tensor->category] += tensor->block->size_bytes;
}

/* Gives the deepest branch that holds it. */
static struct branch *add_tensor(struct grower *grower, struct branch *top, const struct module_names *names,
                                 const struct live_tensor *tensor) {
    const struct profile *profile = names->profile;
    text_id model = tensor_fact(profile, tensor->block, FACT_MODEL);
    const char *model_name = model ? profile_text(profile, model) : "[in no module]";
    struct branch *branch = child_of(grower, top, model_name, strlen(model_name));
    add_to(branch, tensor);
    const char *path = module_names_fold(names, model, tensor_fact(profile, tensor->block, FACT_MODULE));
    if (!path[0])
        return branch;
    size_t length = 0;
    for (size_t depth = 1; path[length]; depth++) {
        length += depth < MOST_DEPTH ? 1 + strcspn(path + length + 1, ".") : strlen(path + length);
        branch = child_of(grower, branch, path, length);
        add_to(branch, tensor);
    }
    text_id class_name = tensor_fact(profile, tensor->block, FACT_CLASS);
    if (class_name)
        branch->node.class_name = profile_text(profile, class_name);
    return branch;
}

static int by_bytes(const void *left, const void *right) {
    const struct module_node *a = &(*(struct branch *const *)left)->node;
    const struct module_node *b = &(*(struct branch *const *)right)->node;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

/* A list of layers holds just what its one folded member does, and so gets no line of its own. */
static bool is_only_a_list(const struct branch *branch, size_t depth) {
    return depth && !branch->node.class_name && branch->children.count == 1 &&
           branch->children.items[0]->node.bytes == branch->node.bytes;
}

// NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it
static void list_children(struct module_tree *tree, struct branch *parent, size_t depth, size_t prefix_length) {
    vec_sort(&parent->children, by_bytes);
    vec_each (child, &parent->children) {
        if (is_only_a_list(*child, depth)) {
            (*child)->place = parent->place;
            list_children(tree, *child, depth, prefix_length);
            continue;
        }
        (*child)->place = (uint32_t)tree->count;
        struct module_node *node = &tree->items[tree->count++];
        *node = (*child)->node;
        node->parent = depth ? parent->place : (*child)->place;
        node->depth = depth;
        node->own_name = node->name + prefix_length;
        list_children(tree, *child, depth + 1, depth ? strlen(node->name) + 1 : 0);
    }
    vec_free(&parent->children);
}

struct module_tree module_tree_of(const struct subject *subject, struct live_tensors tensors) {
    struct module_names names;
    module_names_build(&names, subject->profile, subject->device, subject->arena);
    struct grower grower = {.arena = subject->arena};
    struct branch top = {0};
    struct branch **leaves = arena_array(subject->arena, struct branch *, tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        leaves[i] = add_tensor(&grower, &top, &names, &tensors.items[i]);
    struct module_tree tree = {.items = arena_array(subject->arena, struct module_node, grower.branches.count + 1),
                               .node_of_tensor = arena_array(subject->arena, uint32_t, tensors.count)};
    list_children(&tree, &top, 0, 0);
    for (size_t i = 0; i < tensors.count; i++)
        tree.node_of_tensor[i] = leaves[i]->place;
    map_free(&grower.branches);
    module_names_free(&names);
    return tree;
}
