/* What a recording knows of a block that is a tensor. */
#pragma once

#include "profile/profile.h"

/* The places of the texts in a block's `tensor` list. A later release may add more. */
enum tensor_fact {
    FACT_SHAPE,  /* as in [4, 256, 576] */
    FACT_TYPE,   /* as in float32 */
    FACT_NAME,   /* of a parameter or a buffer, and of the parameter that a gradient or some state belongs to */
    FACT_MODULE, /* the path from its model, as in layers.7.mlp; none for the model itself */
    FACT_CLASS,  /* of that module */
    FACT_MODEL,  /* the outermost module's class, with a number if there are several of it */
    TENSOR_FACTS
};

/* 0 if it is not known. */
static inline text_id tensor_fact_in(const struct profile *profile, metadata_id facts, enum tensor_fact fact) {
    struct id_list texts = profile_metadata(profile, facts);
    return fact < texts.count ? texts.ids[fact] : 0;
}

static inline text_id tensor_fact(const struct profile *profile, const struct block *block, enum tensor_fact fact) {
    return tensor_fact_in(profile, block->tensor, fact);
}

static inline bool block_has_facts(const struct block *block) {
    return block->use != USE_NOT_RECORDED;
}

/* The path of its module, or the name of its model if that is the module. 0 if it has none. */
static inline text_id tensor_module(const struct profile *profile, const struct block *block) {
    text_id path = tensor_fact(profile, block, FACT_MODULE);
    return path ? path : tensor_fact(profile, block, FACT_MODEL);
}
