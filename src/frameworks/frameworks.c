#include "frameworks/framework.h"

const struct framework *const frameworks[] = {
    &native_runtimes,        &python_runtime, &pytorch_framework,
    &hugging_face_framework, &jax_framework,  &tensorflow_framework,
    &cupy_framework,         &rmm_framework,  NULL,
};

const struct framework *framework_of_owner(enum pool_owner owner) {
    if (owner == OWNER_NO_FRAMEWORK)
        return NULL;
    for (const struct framework *const *each = frameworks; *each; each++)
        if ((*each)->owner == owner)
            return *each;
    return NULL;
}
