#include "analysis/naming/tensor_labels.h"

#include "base/units.h"
#include "profile/tensors.h"

const char *tensor_form_label(const struct module_names *names, const struct block *block) {
    text_id shape = tensor_fact(names->profile, block, FACT_SHAPE);
    text_id type = tensor_fact(names->profile, block, FACT_TYPE);
    if (!shape)
        return arena_format(names->arena, "%s each", units_bytes(block->size_bytes).text);
    return arena_format(names->arena, "%s%s%s", profile_text(names->profile, type), type ? " " : "",
                        profile_text(names->profile, shape));
}

const char *tensor_owner_label(const struct module_names *names, const struct block *block) {
    text_id name = tensor_fact(names->profile, block, FACT_NAME);
    if (!name)
        return module_names_label(names, block);
    text_id model = tensor_fact(names->profile, block, FACT_MODEL);
    const char *folded = module_names_fold(names, model, name);
    if (!names->has_many_models)
        return folded;
    return arena_format(names->arena, "%s: %s", profile_text(names->profile, model), folded);
}

const char *tensor_kind_label(const struct module_names *names, const struct sites *sites, const struct block *block,
                              enum category category, const char *operator_name) {
    const char *form = tensor_form_label(names, block);
    const char *owner = tensor_owner_label(names, block);
    if (!owner)
        owner = sites_label_of_stack(sites, block->stack);
    bool has_own_name = tensor_fact(names->profile, block, FACT_NAME);
    const char *maker = has_own_name ? NULL : operator_name;
    return arena_format(names->arena, "%s, %s: %s%s%s", form, category_names[category], owner, maker ? " by " : "",
                        maker ? maker : "");
}

static bool belongs_to_whole_model(enum category category) {
    return category == CATEGORY_PARAMETERS || category == CATEGORY_BUFFERS || category == CATEGORY_GRADIENTS ||
           category == CATEGORY_OPTIMIZER_STATE || category == CATEGORY_KV_CACHE || category == CATEGORY_AUTOCAST;
}

const char *tensor_use_label(const struct module_names *names, const struct sites *sites, const struct block *block,
                             enum category category, text_id keeper) {
    const char *role = category_names[category];
    const char *site = sites_label_of_stack(sites, block->stack);
    const char *module = module_names_label(names, block);
    text_id model = tensor_fact(names->profile, block, FACT_MODEL);
    /* The program may have given the block a name of its own. */
    struct id_list stack = profile_stack(names->profile, block->stack);
    bool is_named = stack.count && (profile_frame(names->profile, stack.ids[0])->flags & FRAME_BLOCK_NAME);
    /* A tensor from before the recording has no line, so its holder is the only name that it has. */
    if (category == CATEGORY_UNKNOWN && keeper && !profile_stack_is_known(names->profile, block->stack))
        return arena_format(names->arena, "%s %s", profile_text(names->profile, keeper), site);
    if (category == CATEGORY_UNKNOWN || is_named)
        return site;
    if (category == CATEGORY_WORKSPACES || category == CATEGORY_COMMUNICATION)
        return role;
    if (!module)
        return arena_format(names->arena, "%s, from %s", role, site);
    if (belongs_to_whole_model(category))
        return arena_format(names->arena, "%s of %s", role, profile_text(names->profile, model));
    /* All of a compiled model's tensors are that module's, so only their lines tell them apart. */
    if (recognize_compiled_model(module))
        return arena_format(names->arena, "%s, from %s", role, site);
    if (block->phase == JOB_BACKWARD)
        return arena_format(names->arena, "%s of %s, in backward", role, module);
    /* A model's own forward is long, so its line says more than its name. */
    if (!tensor_fact(names->profile, block, FACT_MODULE))
        return arena_format(names->arena, "%s of %s, from %s", role, module, site);
    return arena_format(names->arena, "%s of %s", role, module);
}
