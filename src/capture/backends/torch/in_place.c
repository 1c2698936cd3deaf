/* Three operators that write into a tensor show memory that waits: zeroing a gradient, adding to it again, and copying
 * a checkpoint into a model. Unlike the others, they are followed for the whole run. */
#include "capture/backends/torch/forward.h"
#include "capture/backends/torch/job.h"
#include "capture/backends/torch/shapes.h"
#include "capture/backends/torch/uses.h"
#include "capture/recorder/waits.h"
#include "capture/stacks/python.h"

#define ZERO "_ZN2at4_ops5zero_4callERNS_6TensorE"
#define ZERO_EACH "_ZN2at4_ops14_foreach_zero_4callEN3c108ArrayRefINS_6TensorEEE"
#define ADD_TO "_ZN2at4_ops11add__Tensor4callERNS_6TensorERKS2_RKN3c106ScalarE"
#define COPY_TO "_ZN2at4_ops5copy_4callERNS_6TensorERKS2_b"

/* Most jobs never zero a gradient, and their additions then cost nothing. */
static atomic_bool has_zeroed_gradients;

static void note_zeroing(const struct torch_tensor *tensor) {
    /* A backward pass zeroes only what it is about to fill. */
    if (job_is_followed() && job_graph_task() < 0 && recorder_tensor_zeroed(shapes_block_of(tensor)))
        has_zeroed_gradients = true;
}

EXPORTED void *zero(struct torch_tensor *const *tensor) __asm__(ZERO);
void *zero(struct torch_tensor *const *tensor) {
    DECLARE_REAL(zero, ZERO);
    note_zeroing(*tensor);
    return real(tensor);
}

EXPORTED void zero_each(struct torch_tensors tensors) __asm__(ZERO_EACH);
void zero_each(struct torch_tensors tensors) {
    DECLARE_REAL(zero_each, ZERO_EACH);
    for (size_t i = 0; i < tensors.count; i++)
        note_zeroing(tensors.items[i]);
    real(tensors);
}

static void note_writing(const struct torch_tensor *tensor) {
    if (has_zeroed_gradients && !recorder_tensor_added_to(shapes_block_of(tensor)))
        has_zeroed_gradients = false;
}

EXPORTED void *add_to(struct torch_tensor *const *tensor, const void *other, const void *factor) __asm__(ADD_TO);
void *add_to(struct torch_tensor *const *tensor, const void *other, const void *factor) {
    DECLARE_REAL(add_to, ADD_TO);
    note_writing(*tensor);
    return real(tensor, other, factor);
}

EXPORTED void *copy_to(struct torch_tensor *const *tensor, struct torch_tensor *const *source,
                       bool is_async) __asm__(COPY_TO);
void *copy_to(struct torch_tensor *const *tensor, struct torch_tensor *const *source, bool is_async) {
    DECLARE_REAL(copy_to, COPY_TO);
    note_writing(*tensor);
    if (job_is_followed() && python_offset_in(PYTHON_FUNCTION("Module._load_from_state_dict")) >= 0 &&
        uses_can_be_watched() && recorder_tensor_loaded(shapes_block_of(*source)))
        uses_watch_soon();
    return real(tensor, source, is_async);
}
