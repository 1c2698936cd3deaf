#include "analysis/usage/tensor_columns.h"

#include "profile/tensors.h"

const char *const tensor_column_names[TENSOR_COLUMNS] = {"shape",        "dtype", "operator", "module",
                                                         "module_class", "model", "name",     "category"};

static const char *text_or_null(const struct profile *profile, text_id text) {
    return text ? profile_text(profile, text) : NULL;
}

struct tensor_row tensor_row_of(const struct profile *profile, const struct live_tensor *tensor) {
    const struct block *block = tensor->block;
    return (struct tensor_row){{
        text_or_null(profile, tensor_fact(profile, block, FACT_SHAPE)),
        text_or_null(profile, tensor_fact(profile, block, FACT_TYPE)),
        tensor->operator_name,
        text_or_null(profile, tensor_module(profile, block)),
        text_or_null(profile, tensor_fact(profile, block, FACT_CLASS)),
        text_or_null(profile, tensor_fact(profile, block, FACT_MODEL)),
        text_or_null(profile, tensor_fact(profile, block, FACT_NAME)),
        category_names[tensor->category],
    }};
}

bool profile_knows_tensors(const struct profile *profile) {
    vec_each (device, &profile->devices)
        if (device->peak_blocks.count)
            return true;
    return profile->knows_uses;
}
