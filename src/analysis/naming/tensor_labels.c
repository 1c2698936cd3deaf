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
