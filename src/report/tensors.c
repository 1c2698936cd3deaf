#include "report/tensors.h"

#include <string.h>

#include "analysis/naming/tensor_labels.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/tensors.h"
#include "report/fields.h"

enum { LISTED_TENSOR_GROUPS = 1000, SHOWN_CATEGORIES = 3, MOST_NAME_COLUMNS = 64 };

static void field_fact(json_t *object, const char *key, const struct profile *profile, text_id text) {
    field_text(object, key, text ? profile_text(profile, text) : NULL);
}

/* A shape's text is a list in JSON already, unless its file is damaged. */
static json_t *shape_json(const struct profile *profile, text_id shape) {
    json_t *list = shape ? json_loads(profile_text(profile, shape), 0, NULL) : NULL;
    return list ? list : json_null();
}

json_t *tensor_groups_json(const struct profile *profile, const struct sites *sites, struct tensor_groups groups) {
    json_t *list = json_array();
    for (size_t i = 0; i < groups.count && i < LISTED_TENSOR_GROUPS; i++) {
        const struct tensor_group *group = &groups.items[i];
        const struct block *block = group->example.block;
        json_t *object = list_add_object(list);
        field_number(object, "bytes", group->bytes);
        field_number(object, "blocks", group->blocks);
        field_put(object, "shape", shape_json(profile, tensor_fact(profile, block, FACT_SHAPE)));
        field_fact(object, "dtype", profile, tensor_fact(profile, block, FACT_TYPE));
        field_text(object, "operator", group->example.operator_name);
        field_fact(object, "module", profile, tensor_module(profile, block));
        field_fact(object, "module_class", profile, tensor_fact(profile, block, FACT_CLASS));
        field_fact(object, "model", profile, tensor_fact(profile, block, FACT_MODEL));
        field_fact(object, "name", profile, tensor_fact(profile, block, FACT_NAME));
        field_text(object, "category", category_names[group->example.category]);
        field_text(object, "site", sites_label_of_stack(sites, block->stack));
    }
    return list;
}

static const char *describe(const struct subject *subject, const struct module_names *names,
                            const struct live_tensor *tensor) {
    const struct block *block = tensor->block;
    const char *form = tensor_form_label(names, block), *owner = tensor_owner_label(names, block);
    if (!tensor_fact(subject->profile, block, FACT_SHAPE))
        form = arena_format(subject->arena, "%s block%s", units_bytes(block->size_bytes).text,
                            tensor->category == CATEGORY_WORKSPACES ? " of a library's workspace" : "");
    if (!owner)
        return arena_format(subject->arena, "%s %s%s", form,
                            profile_stack_is_known(subject->profile, block->stack) ? "from " : "",
                            sites_label_of_stack(subject->sites, block->stack));
    /* A parameter, its gradient and its optimizer's state all have the parameter's name. */
    if (tensor_fact(subject->profile, block, FACT_NAME))
        return arena_format(subject->arena, "%s, %s of %s", form, category_names[tensor->category], owner);
    return arena_format(subject->arena, "%s in %s", form, owner);
}

static int by_falling_bytes(const void *left, const void *right) {
    const struct tensor_kind *a = left, *b = right;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

static bool have_same_operator(const struct live_tensor *a, const struct live_tensor *b) {
    return a->operator_name && b->operator_name && text_is(a->operator_name, b->operator_name);
}

struct tensor_kinds largest_tensors(const struct subject *subject, struct tensor_groups groups, size_t most) {
    struct tensor_kinds kinds = {.items = arena_array(subject->arena, struct tensor_kind, groups.count + 1)};
    struct map places = {0}; /* from a description's hash to its place in `kinds`, + 1 */
    struct module_names names;
    module_names_build(&names, subject->profile, subject->device, subject->arena);
    vec_each (group, &groups) {
        const char *name = describe(subject, &names, &group->example);
        uint64_t key = hash_bytes(name, strlen(name));
        if (!map_get(&places, key)) {
            kinds.items[kinds.count++] = (struct tensor_kind){
                .name = name, .example = group->example, .has_one_role = true, .has_one_operator = true};
            map_put(&places, key, kinds.count);
        }
        struct tensor_kind *kind = &kinds.items[map_get(&places, key) - 1];
        kind->has_one_role &= group->example.category == kind->example.category;
        kind->has_one_operator &= have_same_operator(&group->example, &kind->example);
        kind->bytes += group->bytes;
        kind->blocks += group->blocks;
        kinds.bytes += group->bytes;
    }
    module_names_free(&names);
    map_free(&places);
    vec_sort(&kinds, by_falling_bytes);
    kinds.count = LESSER(kinds.count, most);
    vec_each (kind, &kinds)
        if (kind->blocks > 1)
            kind->name = arena_format(subject->arena, "%s x %s", units_count(kind->blocks).text, kind->name);
    return kinds;
}

static int by_falling_size(const void *left, const void *right) {
    return ORDER(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* A node is never smaller than one below it, so those of at least some size are still a tree. */
static uint64_t least_shown_bytes(const struct module_tree *tree, size_t most_nodes) {
    if (tree->count <= most_nodes)
        return 0;
    uint64_t *sizes = xcalloc(tree->count, sizeof *sizes);
    for (size_t i = 0; i < tree->count; i++)
        sizes[i] = tree->items[i].bytes;
    qsort(sizes, tree->count, sizeof *sizes, by_falling_size);
    uint64_t least_bytes = sizes[most_nodes ? most_nodes - 1 : 0];
    free(sizes);
    return least_bytes;
}

static size_t name_columns(const struct module_node *node) {
    return 2 * node->depth + strlen(node->own_name) + (node->class_name ? strlen(node->class_name) + strlen(" ()") : 0);
}

static void print_categories(struct terminal *terminal, const struct module_node *node) {
    uint64_t rest[CATEGORIES];
    memcpy(rest, node->category_bytes, sizeof rest);
    for (size_t shown = 0; shown < SHOWN_CATEGORIES; shown++) {
        size_t largest = 0;
        for (size_t category = 1; category < CATEGORIES; category++)
            if (rest[category] > rest[largest])
                largest = category;
        if (!rest[largest] || rest[largest] < node->bytes / 10)
            return;
        terminal_print(terminal, "%s%s %s", shown ? ", " : "", category_names[largest],
                       units_percent(rest[largest], node->bytes).text);
        rest[largest] = 0;
    }
}

void module_tree_print(struct terminal *terminal, const struct module_tree *tree, uint64_t total_bytes,
                       size_t most_nodes) {
    uint64_t least_bytes = least_shown_bytes(tree, most_nodes);
    size_t width = 0, hidden = 0;
    vec_each (node, tree)
        if (node->bytes >= least_bytes)
            width = GREATER(width, LESSER(name_columns(node), MOST_NAME_COLUMNS));
    vec_each (node, tree) {
        if (node->bytes < least_bytes) {
            hidden++;
            continue;
        }
        terminal_print(terminal, "%11s %4s  %*s%s", units_bytes(node->bytes).text,
                       units_percent(node->bytes, total_bytes).text, 2 * (int)node->depth, "", node->own_name);
        if (node->class_name)
            terminal_print(terminal, " (%s)", node->class_name);
        terminal_print(terminal, "%*s  ", (int)(width - LESSER(name_columns(node), width)), "");
        print_categories(terminal, node);
        terminal_print(terminal, "\n");
    }
    if (hidden)
        terminal_print(terminal, "%18s%zu smaller; see them with --top %zu\n", "", hidden, tree->count);
}

json_t *module_tree_json(const struct module_tree *tree) {
    json_t *list = json_array();
    vec_each (node, tree) {
        json_t *object = list_add_object(list);
        field_text(object, "name", node->name);
        field_text(object, "module_class", node->class_name);
        field_number(object, "depth", node->depth);
        field_number(object, "bytes", node->bytes);
        field_number(object, "blocks", node->blocks);
        json_t *categories = field_list(object, "categories");
        for (size_t category = 0; category < CATEGORIES; category++) {
            if (!node->category_bytes[category])
                continue;
            json_t *share = list_add_object(categories);
            field_text(share, "name", category_names[category]);
            field_number(share, "bytes", node->category_bytes[category]);
        }
    }
    return list;
}
