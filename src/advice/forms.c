#include "advice/forms.h"

#include "base/text.h"
#include "profile/tensors.h"

struct forms forms_of(const struct subject *subject) {
    size_t count = subject->profile->metadata.all.count;
    return (struct forms){subject, arena_array(subject->arena, struct form *, count + 1)};
}

static void read_shape(struct form *form, const char *shape) {
    if (*shape != '[')
        return;
    form->elements = 1;
    for (char *rest; form->rank < SHAPE_MAX_SIZES && (*shape == '[' || *shape == ','); shape = rest) {
        uint64_t size = strtoull(shape + 1, &rest, 10);
        if (rest == shape + 1)
            return;
        form->sizes[form->rank++] = size;
        form->elements *= size;
    }
}

static uint64_t key_in_model(const struct profile *profile, metadata_id facts, enum tensor_fact fact) {
    return (uint64_t)tensor_fact_in(profile, facts, FACT_MODEL) << 32 | tensor_fact_in(profile, facts, fact);
}

const struct form *forms_find(struct forms *forms, metadata_id facts) {
    if (forms->of_facts[facts])
        return forms->of_facts[facts];
    const struct profile *profile = forms->subject->profile;
    const char *type = profile_text(profile, tensor_fact_in(profile, facts, FACT_TYPE));
    struct form *form = arena_array(forms->subject->arena, struct form, 1);
    *form = (struct form){
        .element_bytes = element_type_bytes(element_type_named(type)),
        .is_floating = strstr(type, "float") != NULL,
        .module = profile_text(profile, tensor_fact_in(profile, facts, FACT_MODULE)),
        .module_class = profile_text(profile, tensor_fact_in(profile, facts, FACT_CLASS)),
        .module_key = key_in_model(profile, facts, FACT_MODULE),
        .name_key = tensor_fact_in(profile, facts, FACT_NAME) ? key_in_model(profile, facts, FACT_NAME) : 0,
    };
    read_shape(form, profile_text(profile, tensor_fact_in(profile, facts, FACT_SHAPE)));
    forms->of_facts[facts] = form;
    return form;
}

uint64_t form_shape_key(const struct form *form) {
    uint64_t key = hash_step(form->rank, form->elements);
    for (size_t i = 0; i < form->rank; i++)
        key += hash_step(1, form->sizes[i]);
    return key;
}
