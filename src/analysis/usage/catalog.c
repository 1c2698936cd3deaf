#include "analysis/usage/catalog.h"

#include "profile/tensors.h"

static struct live_tensors list_rows(const struct subject *subject) {
    struct live_tensors history = tensors_of_history(subject);
    if (subject->peak_moment != NO_MOMENT)
        return history;
    struct live_tensors peak = tensors_at(subject, NO_MOMENT);
    if (!peak.count)
        return history;
    struct live_tensors rows = {.items = arena_array(subject->arena, struct live_tensor, history.count + peak.count)};
    vec_each (tensor, &history)
        rows.items[rows.count++] = *tensor;
    vec_each (tensor, &peak)
        rows.items[rows.count++] = *tensor;
    return rows;
}

/* A long run has many tensors and few modules, so the tree is grown from one tensor of each. */
static void find_modules(struct catalog *catalog) {
    const struct profile *profile = catalog->subject->profile;
    size_t facts_count = profile->metadata.all.count;
    uint32_t *example_of_facts = xcalloc(facts_count, sizeof *example_of_facts); /* counted from 1 */
    struct map example_of_module = {0};
    VEC(struct live_tensor) examples = {0};
    vec_each (tensor, &catalog->rows) {
        const struct block *block = tensor->block;
        if (example_of_facts[block->tensor])
            continue;
        const text_id facts[] = {tensor_fact(profile, block, FACT_MODEL), tensor_fact(profile, block, FACT_MODULE),
                                 tensor_fact(profile, block, FACT_CLASS)};
        uint64_t key = hash_bytes(facts, sizeof facts);
        if (!map_get(&example_of_module, key)) {
            vec_push(&examples, *tensor);
            map_put(&example_of_module, key, examples.count);
        }
        example_of_facts[block->tensor] = (uint32_t)map_get(&example_of_module, key);
        catalog->has_modules |= tensor_fact(profile, block, FACT_MODEL) != 0;
    }
    catalog->modules = module_tree_of(catalog->subject, (struct live_tensors){examples.items, examples.count});
    catalog->module_of_facts = arena_array(catalog->subject->arena, uint32_t, facts_count);
    for (size_t facts = 0; examples.count && facts < facts_count; facts++)
        if (example_of_facts[facts])
            catalog->module_of_facts[facts] = catalog->modules.node_of_tensor[example_of_facts[facts] - 1];
    vec_free(&examples);
    map_free(&example_of_module);
    free(example_of_facts);
}

const struct catalog *catalog_of(const struct subject *subject) {
    struct catalog *catalog = arena_array(subject->arena, struct catalog, 1);
    *catalog = (struct catalog){.subject = subject, .rows = list_rows(subject), .fullest = subject->peak_moment};
    if (subject->peak_moment == NO_MOMENT && !tensors_at_peak_are_kept(subject->device)) {
        uint64_t bytes;
        catalog->fullest = fullest_moment(subject->device, 0, INT64_MAX, &bytes);
    }
    vec_each (tensor, &catalog->rows)
        catalog->has_roles |= tensor->category != CATEGORY_UNKNOWN && tensor->category != CATEGORY_OUTSIDE;
    find_modules(catalog);
    return catalog;
}
