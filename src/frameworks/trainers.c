#include "frameworks/trainers.h"

#include "base/numbers.h"
#include "base/text.h"

#define TRANSFORMERS_TRAINER "transformers/trainer.py"

static const struct trainer own_loop = {
    .smaller_batch = "use a smaller batch, and accumulate gradients over several",
    .smaller_evaluation_batch = "use a smaller batch",
    .checkpointing = "checkpoint each layer with torch.utils.checkpoint",
    .fused_optimizer = "give the optimizer fused=True",
    .smaller_state = "choose an optimizer with less state, such as SGD or Adafactor",
};

static const struct trainer libraries[] = {
    {
        .loop = LOOP_OF_TRAINER,
        .path = TRANSFORMERS_TRAINER,
        .smaller_batch = "lower per_device_train_batch_size, and raise gradient_accumulation_steps to match",
        .smaller_evaluation_batch = "lower per_device_eval_batch_size",
        .checkpointing = "set gradient_checkpointing=True",
        .fused_optimizer = "set optim=\"adamw_torch_fused\"",
        .smaller_state = "choose an optimizer with less state, such as optim=\"adafactor\"",
    },
    {
        .loop = LOOP_OF_LIGHTNING,
        /* Lightning is installed as lightning/pytorch or as pytorch_lightning. */
        .path = "/loops/fit_loop.py",
        .smaller_batch = "lower the DataLoader's batch_size, and raise Trainer(accumulate_grad_batches=...) to match",
        .smaller_evaluation_batch = "lower the validation DataLoader's batch_size",
        .checkpointing = "checkpoint each layer with torch.utils.checkpoint",
        .fused_optimizer = "give the optimizer fused=True in configure_optimizers",
        .smaller_state = "choose an optimizer with less state in configure_optimizers, such as SGD or Adafactor",
    },
};

static bool is_checkpointing(const char *file) {
    return text_ends(file, "torch/utils/checkpoint.py") || text_ends(file, "activation_checkpointing/checkpointing.py");
}

struct training_setup trainers_recognize(const struct profile *profile) {
    struct training_setup setup = {.trainer = &own_loop};
    for (frame_id id = 1; id < profile->frames.all.count; id++) {
        const char *file = profile_text(profile, profile_frame(profile, id)->file);
        setup.has_checkpointing |= is_checkpointing(file);
        for (size_t i = 0; i < COUNT_OF(libraries); i++)
            if (strstr(file, libraries[i].path))
                setup.trainer = &libraries[i];
    }
    return setup;
}

unsigned trainers_bytes_per_logit(const struct profile *profile, const char *model_class) {
    static const char *const classes[] = {"ForCausalLM", "LMHeadModel", NULL};
    static const char *const piecewise[] = {"liger_kernel/", "cut_cross_entropy/", "unsloth", "/trl/", "axolotl/",
                                            "/fla/",         "torchinductor_",     NULL};
    if (!text_has_any(model_class, classes))
        return 0;
    /* Trainer leaves the loss to the model, which computes it in float32. Another loop may stay in half precision. */
    unsigned bytes = 2;
    for (frame_id id = 1; id < profile->frames.all.count; id++) {
        const char *file = profile_text(profile, profile_frame(profile, id)->file);
        if (text_has_any(file, piecewise))
            return 0;
        if (strstr(file, TRANSFORMERS_TRAINER))
            bytes = 4;
    }
    return bytes;
}

bool trainers_is_checkpointed(const struct profile *profile, stack_id stack) {
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++)
        if (is_checkpointing(profile_text(profile, profile_frame(profile, frames.ids[i])->file)))
            return true;
    return false;
}

bool trainers_is_in_unfused_optimizer(const struct profile *profile, stack_id stack) {
    struct id_list frames = profile_stack(profile, stack);
    for (size_t i = 0; i < frames.count; i++)
        if (text_is(profile_text(profile, profile_frame(profile, frames.ids[i])->name), "_multi_tensor_adam"))
            return true;
    return false;
}
