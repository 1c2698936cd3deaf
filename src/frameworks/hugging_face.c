/* Transformers, Accelerate and PEFT. Their memory is PyTorch's. */
#include "base/text.h"
#include "frameworks/framework.h"

static unsigned traits(const char *function, const char *file) {
    static const char *const setup[] = {"from_pretrained", "get_peft_model", "prepare_model_for_kbit_training",
                                        "load_checkpoint_and_dispatch", NULL};
    /* Transformers loads weights in threads, whose stacks have no from_pretrained. */
    bool is_loading = text_ends(file, "transformers/core_model_loading.py");
    return is_loading || text_is_any(function, setup) ? IN_MODULE_SETUP : 0;
}

static enum frame_purpose purpose(const char *function, const char *file) {
    (void)function;
    return text_ends(file, "transformers/cache_utils.py") ? PURPOSE_KV_CACHE : PURPOSE_NONE;
}

static const char *advice_on_leak(const struct profile *profile, const struct leak_scene *scene) {
    struct id_list stack = profile_stack(profile, scene->stack);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = profile_frame(profile, stack.ids[i]);
        if (text_ends(profile_text(profile, frame->name), "nested_concat") &&
            text_ends(profile_text(profile, frame->file), "transformers/trainer_pt_utils.py"))
            return "the Trainer keeps each batch's logits for compute_metrics: give it preprocess_logits_for_metrics, "
                   "to keep only what that needs, or set eval_accumulation_steps=1, to move them off the GPU";
    }
    return NULL;
}

const struct framework hugging_face_framework = {
    .name = "Hugging Face",
    .plumbing_packages = TEXTS("accelerate/hooks.py", "accelerate/utils/operations.py", "transformers/utils/",
                               "transformers/modeling_layers.py"),
    .library_paths = TEXTS("/huggingface/modules/"),
    .traits = traits,
    .purpose = purpose,
    .advice_on_leak = advice_on_leak,
};
