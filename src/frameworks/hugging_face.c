/* Transformers and Accelerate. Their memory is PyTorch's. */
#include "base/text.h"
#include "frameworks/framework.h"

static unsigned traits(const char *function, const char *file) {
    (void)file;
    return text_is(function, "from_pretrained") ? IN_MODULE_SETUP : 0;
}

static enum frame_purpose purpose(const char *function, const char *file) {
    (void)function;
    return text_ends(file, "transformers/cache_utils.py") ? PURPOSE_KV_CACHE : PURPOSE_NONE;
}

const struct framework hugging_face_framework = {
    .name = "Hugging Face",
    .plumbing_packages = TEXTS("accelerate/hooks.py", "accelerate/utils/operations.py", "transformers/utils/",
                               "transformers/modeling_layers.py"),
    .library_paths = TEXTS("/huggingface/modules/"),
    .traits = traits,
    .purpose = purpose,
};
