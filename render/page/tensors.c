#include "render/page/tensors.h"

#include "analysis/naming/tensor_labels.h"
#include "profile/tensors.h"

/* The sets of facts that blocks share. Shapes change from step to step and owners do not, so they are kept apart, and
 * each packs well. */
struct shared_facts {
    VEC(const struct block *) examples;
    struct map places;   /* a hash of the facts -> their place in `examples`, + 1 */
    uint32_t *of_tensor; /* the same, for each block's `tensor` */
};

static const enum tensor_fact form_facts[] = {FACT_SHAPE, FACT_TYPE};
static const enum tensor_fact owner_facts[] = {FACT_NAME, FACT_MODULE, FACT_CLASS, FACT_MODEL};

static struct shared_facts share_facts(const struct catalog *catalog, const enum tensor_fact *facts,
                                       size_t fact_count) {
    struct shared_facts shared = {0};
    if (!catalog->rows.count)
        return shared;
    const struct profile *profile = catalog->subject->profile;
    shared.of_tensor = xcalloc(profile->metadata.all.count, sizeof *shared.of_tensor);
    vec_each (tensor, &catalog->rows) {
        const struct block *block = tensor->block;
        if (shared.of_tensor[block->tensor])
            continue;
        uint64_t key = 0;
        for (size_t i = 0; i < fact_count; i++)
            key = hash_step(key, tensor_fact(profile, block, facts[i]));
        if (!map_get(&shared.places, key)) {
            vec_push(&shared.examples, block);
            map_put(&shared.places, key, shared.examples.count);
        }
        shared.of_tensor[block->tensor] = (uint32_t)map_get(&shared.places, key);
    }
    return shared;
}

static void shared_facts_free(struct shared_facts *shared) {
    vec_free(&shared->examples);
    map_free(&shared->places);
    free(shared->of_tensor);
}

static uint32_t fact_text(struct packer *packer, const struct catalog *catalog, const struct block *block,
                          enum tensor_fact fact) {
    const struct profile *profile = catalog->subject->profile;
    return packer_text(packer, profile_text(profile, tensor_fact(profile, block, fact)));
}

/* A row names its form by how far that lies before the newest so far, which repeats from step to step. */
static uint64_t form_distance(const struct shared_facts *forms, const struct block *block, uint32_t *newest) {
    uint32_t place = forms->of_tensor[block->tensor];
    if (place <= *newest)
        return *newest - place + 1;
    *newest = place;
    return 0;
}

static void add_forms(struct packer *packer, json_t *out, json_t *tensors, const struct catalog *catalog) {
    struct shared_facts forms = share_facts(catalog, form_facts, COUNT_OF(form_facts));
    json_t *table = field_object(out, "forms");
    COLUMN(packer, table, "shape", COLUMN_DELTA, &forms.examples, fact_text(packer, catalog, *row, FACT_SHAPE));
    COLUMN(packer, table, "type", 0, &forms.examples, fact_text(packer, catalog, *row, FACT_TYPE));
    uint32_t newest = 0;
    COLUMN(packer, tensors, "formDistance", 0, &catalog->rows, form_distance(&forms, row->block, &newest));
    shared_facts_free(&forms);
}

static void add_owners(struct packer *packer, json_t *out, json_t *tensors, const struct catalog *catalog) {
    struct shared_facts owners = share_facts(catalog, owner_facts, COUNT_OF(owner_facts));
    struct module_names names = {0};
    if (owners.examples.count)
        module_names_build(&names, catalog->subject->profile, catalog->subject->device, &packer->arena);
    json_t *table = field_object(out, "owners");
    COLUMN(packer, table, "name", 0, &owners.examples, fact_text(packer, catalog, *row, FACT_NAME));
    COLUMN(packer, table, "module", 0, &owners.examples, fact_text(packer, catalog, *row, FACT_MODULE));
    COLUMN(packer, table, "moduleClass", 0, &owners.examples, fact_text(packer, catalog, *row, FACT_CLASS));
    COLUMN(packer, table, "model", 0, &owners.examples, fact_text(packer, catalog, *row, FACT_MODEL));
    COLUMN(packer, table, "folded", 0, &owners.examples, packer_text(packer, tensor_owner_label(&names, *row)));
    COLUMN(packer, table, "node", 0, &owners.examples, catalog->module_of_facts[(*row)->tensor]);
    COLUMN(packer, tensors, "owner", 0, &catalog->rows, owners.of_tensor[row->block->tensor] - 1);
    module_names_free(&names);
    shared_facts_free(&owners);
}

static void add_modules(struct packer *packer, json_t *out, const struct module_tree *tree) {
    json_t *table = field_object(out, "modules");
    COLUMN(packer, table, "name", 0, tree, packer_text(packer, row->name));
    COLUMN(packer, table, "ownName", 0, tree, packer_text(packer, row->own_name));
    COLUMN(packer, table, "moduleClass", 0, tree, packer_text(packer, row->class_name));
    COLUMN(packer, table, "parent", 0, tree, row->parent);
}

/* A stack's operator is that of all its blocks. */
static void add_operators(struct packer *packer, json_t *out, const struct catalog *catalog) {
    size_t stack_count = catalog->rows.count ? catalog->subject->profile->stacks.all.count : 0;
    const char **of_stack = arena_array(&packer->arena, const char *, stack_count);
    vec_each (tensor, &catalog->rows)
        of_stack[tensor->block->stack] = tensor->operator_name;
    COLUMN_OF_COUNT(packer, out, "operatorOfStack", 0, stack_count, packer_text(packer, of_stack[index]));
}

struct held_row {
    uint32_t row;
    const struct kept_block *kept;
    const struct walk *walk;
};

static uint64_t identity_of(uint64_t address, int64_t born_ns) {
    return hash_step(hash_step(0, address), (uint64_t)born_ns);
}

/* Each block that a walk found, once for each such walk. The viewer takes the walk nearest to its moment. */
static void add_holders(struct packer *packer, json_t *out, const struct catalog *catalog) {
    VEC(struct held_row) held = {0};
    const struct device *device = catalog->rows.count ? catalog->subject->device : NULL;
    for (size_t i = 0; device && i < device->walks.count; i++) {
        const struct walk *walk = &device->walks.items[i];
        const struct kept_block *kept = device->kept_blocks.items + walk->first_block;
        struct map places = {0};
        for (size_t place = 0; place < walk->block_count; place++)
            map_put(&places, identity_of(kept[place].address, kept[place].born_ns), place + 1);
        for (uint32_t row = 0; places.count && row < catalog->rows.count; row++) {
            const struct block *block = catalog->rows.items[row].block;
            uint64_t place = map_get(&places, identity_of(block->address, block->born_ns));
            if (place)
                vec_push(&held, (struct held_row){row, &kept[place - 1], walk});
        }
        map_free(&places);
    }
    const struct profile *profile = device ? catalog->subject->profile : NULL;
    json_t *table = field_object(out, "holders");
    COLUMN(packer, table, "row", COLUMN_DELTA, &held, row->row);
    COLUMN(packer, table, "timeNs", COLUMN_WIDE | COLUMN_DELTA, &held, row->walk->time_ns);
    COLUMN(packer, table, "holder", COLUMN_DELTA, &held, packer_text(packer, profile_text(profile, row->kept->keeper)));
    COLUMN(packer, table, "path", COLUMN_DELTA, &held, packer_text(packer, profile_text(profile, row->kept->path)));
    vec_free(&held);
}

void tensors_pack(struct packer *packer, json_t *out, const struct catalog *catalog) {
    static const struct catalog empty;
    if (!catalog)
        catalog = &empty;
    json_t *tensors = field_object(out, "tensors");
    COLUMN(packer, tensors, "role", 0, &catalog->rows, row->category);
    add_forms(packer, out, tensors, catalog);
    add_owners(packer, out, tensors, catalog);
    add_modules(packer, out, &catalog->modules);
    add_operators(packer, out, catalog);
    add_holders(packer, out, catalog);

    size_t history_count = catalog->rows.count ? catalog->subject->device->blocks.count : 0;
    size_t peak_count = catalog->rows.count - history_count;
    const struct live_tensor *rows = catalog->rows.items;
    json_t *peak = field_object(out, "peakBlocks");
    COLUMN_OF_COUNT(packer, peak, "bytes", COLUMN_WIDE, peak_count, rows[history_count + index].block->size_bytes);
    COLUMN_OF_COUNT(packer, peak, "stack", 0, peak_count, rows[history_count + index].block->stack);
}
