/* What we rely on of PyTorch's C++ types. tests/e2e/test_tensor_facts.py holds it to each release's headers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A C++ object that has a destructor is returned through a pointer. C can say that only where the pointer is an
 * ordinary first argument, so elsewhere the functions that return one are not hooked. */
#ifdef __x86_64__
#define TORCH_RETURNS_BY_FIRST_ARGUMENT 1
#else
#define TORCH_RETURNS_BY_FIRST_ARGUMENT 0
#endif

/* c10::IntArrayRef, and c10::SymIntArrayRef, whose symbolic sizes are negative. */
struct torch_sizes {
    const int64_t *items;
    size_t count;
};

/* The starts of c10::StorageImpl and c10::TensorImpl. An at::Tensor is a pointer to the second. */
struct torch_storage {
    uint64_t methods_and_counts[2];
    const void *data;
};

struct torch_tensor {
    uint64_t methods_and_counts[2];
    const struct torch_storage *storage;
};

/* The start of torch::autograd::Node. Its base is a weak pointer to itself in some releases, and one word of counts in
 * others. */
union torch_node {
    struct {
        const void *methods, *self, *counts;
        uint64_t sequence_number;
    } shared;
    struct {
        const void *methods;
        uint64_t counts, sequence_number;
    } intrusive;
};

/* at::TensorList */
struct torch_tensors {
    struct torch_tensor *const *items;
    size_t count;
};

/* c10::IValue, an argument of an operator. The tags of lists differ between releases. */
struct torch_value {
    union {
        const struct torch_tensor *tensor;
        const struct torch_list *list;
    };
    uint32_t tag;
};

enum { TORCH_TENSOR_TAG = 1 };

/* The start of c10::detail::ListImpl. */
struct torch_list {
    uint64_t methods_and_counts[2];
    const struct torch_value *begin, *end;
};

struct torch_values {
    const struct torch_value *items;
    size_t count;
};

enum { TORCH_OPERATOR_SCOPE = 0, TORCH_USER_SCOPE = 7, TORCH_SCOPES = 10 };

/* at::RecordFunctionCallback */
struct torch_range_callback {
    void **(*start)(void **result, const void *range);
    void (*end)(const void *range, void *context);
    double sampled_share;
    bool scopes[TORCH_SCOPES];
    bool needs_inputs, needs_outputs, needs_ids;
};
