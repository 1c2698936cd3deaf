/* Nearly every tensor is made by one of two functions, and the rest by resizing an empty one. We interpose those, and
 * keep the shape for the allocator's report, which comes before they return. */
#include "capture/backends/torch/shapes.h"

#include <sys/mman.h>
#include <unistd.h>

#include "capture/backends/torch/forward.h"

#define EMPTY                                                                                                          \
    "_ZN2at6detail13empty_genericEN3c108ArrayRefIlEEPNS1_9AllocatorENS1_14DispatchKeySetENS1_"                         \
    "10ScalarTypeESt8optionalINS1_12MemoryFormatEE"
#define EMPTY_STRIDED                                                                                                  \
    "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_14DispatchKeySetENS1_10ScalarTypeE"
#define RESIZE "_ZN2at4_ops7resize_4callERKNS_6TensorEN3c108ArrayRefINS5_6SymIntEEESt8optionalINS5_12MemoryFormatEE"
#define RESIZE_ON_CPU "_ZN2at6native16resize_impl_cpu_EPN3c1010TensorImplENS1_8ArrayRefIlEENS1_16OptionalArrayRefIlEEb"

enum layout_check { LAYOUT_UNCHECKED, LAYOUT_RIGHT, LAYOUT_WRONG };
static _Atomic enum layout_check layout;

static THREAD_LOCAL struct {
    struct tensor_form form;
    uint64_t address; /* of the block that took the form */
} next;

static void expect(struct torch_sizes sizes, int scalar_type) {
    next.form =
        (struct tensor_form){.shape = shape_pack(sizes.items, sizes.count), .element_type = (uint8_t)(scalar_type + 1)};
    next.address = 0;
}

/* A tensor with no elements, or on a device that is not recorded, makes no report. */
static void expect_nothing(void) {
    next.form = (struct tensor_form){0};
}

struct tensor_form shapes_take(uint64_t address) {
    struct tensor_form form = next.form;
    expect_nothing();
    next.address = address;
    return form;
}

uint64_t shapes_block_of(const struct torch_tensor *tensor) {
    return layout == LAYOUT_RIGHT && tensor->storage ? (uintptr_t)tensor->storage->data : 0;
}

#if TORCH_RETURNS_BY_FIRST_ARGUMENT
static RARE bool is_mapped(const void *address) {
    KEEP_ERRNO;
    uintptr_t page = (uintptr_t)address & -(uintptr_t)getpagesize();
    return msync((void *)page, 1, MS_ASYNC) == 0;
}

/* The first tensor that is recorded shows whether we can find a tensor's block. */
static void check_layout(const struct torch_tensor *made) {
    if (layout != LAYOUT_UNCHECKED || !next.address)
        return;
    const struct torch_storage *storage = made->storage;
    if (storage && is_mapped(&storage->data) && (uintptr_t)storage->data == next.address) {
        layout = LAYOUT_RIGHT;
        return;
    }
    layout = LAYOUT_WRONG;
    recorder_note("Activations are not told from temporaries: this release of PyTorch lays its tensors out in a way "
                  "that memprof does not know. Upgrade memprof.");
}

EXPORTED EVERY_EVENT struct torch_tensor **empty(struct torch_tensor **result, struct torch_sizes sizes,
                                                 void *allocator, uint64_t keys, int8_t scalar_type,
                                                 uint16_t memory_format) __asm__(EMPTY);
struct torch_tensor **empty(struct torch_tensor **result, struct torch_sizes sizes, void *allocator, uint64_t keys,
                            int8_t scalar_type, uint16_t memory_format) {
    DECLARE_REAL(empty, EMPTY);
    expect(sizes, scalar_type);
    real(result, sizes, allocator, keys, scalar_type, memory_format);
    expect_nothing();
    check_layout(*result);
    return result;
}

EXPORTED EVERY_EVENT struct torch_tensor **empty_strided(struct torch_tensor **result, struct torch_sizes sizes,
                                                         struct torch_sizes strides, void *allocator, uint64_t keys,
                                                         int8_t scalar_type) __asm__(EMPTY_STRIDED);
struct torch_tensor **empty_strided(struct torch_tensor **result, struct torch_sizes sizes, struct torch_sizes strides,
                                    void *allocator, uint64_t keys, int8_t scalar_type) {
    DECLARE_REAL(empty_strided, EMPTY_STRIDED);
    expect(sizes, scalar_type);
    real(result, sizes, strides, allocator, keys, scalar_type);
    expect_nothing();
    check_layout(*result);
    return result;
}
#endif

/* Through PyTorch's stable C interface. -1 if it cannot tell. */
static int scalar_type_of(struct torch_tensor *const *tensor) {
    static int (*_Atomic get_type)(struct torch_tensor *const *, int32_t *);
    static atomic_bool has_looked;
    if (!has_looked) {
        get_type = forward_symbol("aoti_torch_get_dtype");
        has_looked = true;
    }
    int32_t scalar_type;
    return get_type && get_type(tensor, &scalar_type) == 0 ? scalar_type : -1;
}

EXPORTED const void *resize(struct torch_tensor *const *tensor, struct torch_sizes sizes,
                            uint16_t memory_format) __asm__(RESIZE);
const void *resize(struct torch_tensor *const *tensor, struct torch_sizes sizes, uint16_t memory_format) {
    DECLARE_REAL(resize, RESIZE);
    if (layout == LAYOUT_RIGHT && (*tensor)->storage)
        expect(sizes, scalar_type_of(tensor));
    const void *result = real(tensor, sizes, memory_format);
    expect_nothing();
    return result;
}

/* c10::OptionalArrayRef */
struct optional_sizes {
    struct torch_sizes sizes;
    bool is_set;
};

EXPORTED void *resize_on_cpu(struct torch_tensor *tensor, struct torch_sizes sizes, struct optional_sizes strides,
                             bool resizes_storage) __asm__(RESIZE_ON_CPU);
void *resize_on_cpu(struct torch_tensor *tensor, struct torch_sizes sizes, struct optional_sizes strides,
                    bool resizes_storage) {
    DECLARE_REAL(resize_on_cpu, RESIZE_ON_CPU);
    if (layout == LAYOUT_RIGHT && tensor->storage)
        expect(sizes, scalar_type_of(&tensor));
    void *result = real(tensor, sizes, strides, resizes_storage);
    expect_nothing();
    return result;
}
