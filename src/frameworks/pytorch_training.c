#include "frameworks/pytorch_training.h"

#include "base/numbers.h"
#include "base/text.h"
#include "frameworks/framework.h"

static enum operation operation_named(const char *name) {
    if (text_is_any(name, TEXTS("linear", "addmm", "mm")))
        return OPERATION_LINEAR;
    if (text_is_any(name, TEXTS("matmul", "bmm", "baddbmm", "einsum")))
        return OPERATION_PRODUCT;
    if (text_has_any(name, TEXTS("cross_entropy", "nll_loss")))
        return OPERATION_CROSS_ENTROPY;
    if (strstr(name, "log_softmax"))
        return OPERATION_LOG_SOFTMAX;
    if (strstr(name, "softmax"))
        return OPERATION_SOFTMAX;
    if (text_has_any(name, TEXTS("conv1d", "conv2d", "conv3d", "conv_transpose", "convolution")))
        return OPERATION_CONVOLUTION;
    return text_ends(name, "_norm") ? OPERATION_NORM : OPERATION_OTHER;
}

enum operation pytorch_operation(const struct profile *profile, stack_id stack, const char *name) {
    if (name)
        return operation_named(text_starts(name, "aten::") ? name + strlen("aten::") : name);
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = profile_frame(profile, frames.ids[i]);
        if (!(frame->flags & FRAME_PYTHON))
            continue;
        const char *file = profile_text(profile, frame->file);
        if (text_ends(file, "nn/modules/linear.py"))
            return OPERATION_LINEAR;
        return text_ends(file, "nn/functional.py") ? operation_named(profile_text(profile, frame->name))
                                                   : OPERATION_OTHER;
    }
    return OPERATION_OTHER;
}

bool pytorch_stack_is_of_attention(const struct profile *profile, stack_id stack) {
    text_list words = TEXTS("attention", "Attention", "attn");
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = profile_frame(profile, frames.ids[i]);
        if (text_has_any(profile_text(profile, frame->name), words) ||
            text_has_any(text_base_name(profile_text(profile, frame->file)), words))
            return true;
    }
    return false;
}

enum optimizer_form pytorch_optimizer_form(const struct profile *profile, stack_id stack) {
    text_list fusable = TEXTS("_multi_tensor_adam", "_single_tensor_adam", "_multi_tensor_sgd", "_single_tensor_sgd",
                              "_multi_tensor_adamw", "_single_tensor_adamw");
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++) {
        const char *function = profile_text(profile, profile_frame(profile, frames.ids[i])->name);
        if (text_is_any(function, fusable))
            return OPTIMIZER_CAN_FUSE;
        if (text_starts(function, "_multi_tensor_"))
            return OPTIMIZER_ALL_AT_ONCE;
    }
    return OPTIMIZER_OTHER;
}

struct training_code pytorch_training_code(const struct profile *profile) {
    struct training_setup setup = trainers_recognize(profile);
    struct training_code code = {.loop = setup.trainer->loop, .has_checkpointing = setup.has_checkpointing};
    text_list sharding =
        TEXTS("zero_redundancy_optimizer.py", "distributed/fsdp/", "distributed/tensor/", "deepspeed/");
    for (frame_id id = 1; id < profile->frames.all.count; id++) {
        const char *file = profile_text(profile, profile_frame(profile, id)->file);
        code.has_transformers_model |= strstr(file, "transformers/models/") != NULL;
        code.has_adapters |= strstr(file, "peft/") != NULL;
        code.has_replicas |= text_ends(file, "nn/parallel/distributed.py");
        code.has_sharding |= text_has_any(file, sharding);
    }
    return code;
}

unsigned pytorch_rank_count(const struct profile *profile) {
    enum { MOST_RANKS = 1 << 20 };
    unsigned long most = 0;
    vec_each (span, &profile->spans) {
        if (span->kind != SPAN_OPERATOR)
            continue;
        struct id_list pairs = profile_metadata(profile, span->metadata);
        for (size_t i = 0; i + 1 < pairs.count; i += 2)
            if (text_is(profile_text(profile, pairs.ids[i]), "Group size"))
                most = GREATER(most, strtoul(profile_text(profile, pairs.ids[i + 1]), NULL, 10));
    }
    return most <= MOST_RANKS ? (unsigned)most : 0;
}
