#include "builder.h"

#include "analysis/naming/modules.h"

TEST(a_site_is_the_frame_that_says_the_most) {
    static const char *const helper[] = {"helper.c", NULL}, *const library[] = {"einops", NULL};
    static const struct {
        const char *stack;
        struct frame_rules rules;
        const char *site;
    } rows[] = {
        {"helper.c:3 take<app.c:9 main", {0}, "helper.c:3 take"},
        {"helper.c:3 take<app.c:9 main", {.skip = helper}, "app.c:9 main"},
        {"libcudart.so.13+0x10 cudaMalloc<app.c:9 main", {0}, "app.c:9 main"},
        {TORCH "nn/modules/linear.py:125 forward<train.py:8 step", {0}, "train.py:8 step"},
        {"/env/site-packages/einops/ops.py:7 mix<train.py:8 step", {0}, "train.py:8 step"},
        {"/env/site-packages/einops/ops.py:7 mix<train.py:8 step", {.own = library}, "ops.py:7 mix"},
        {"app+0x1f40 work", {0}, "work @0x1f40"},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        build_plain(builder, MIB, row->stack);
        build_finish(builder, &row->rules);
        assert_string_equal(sites_label_of_stack(&builder->sites, builder->device->blocks.items[0].stack), row->site);
        build_end(builder);
    }
}

#define XLA "/opt/jax_plugins/xla_cuda_plugin.so+0x10 "
#define TENSORFLOW "/opt/libtensorflow_framework.so.2+0x10 "
#define CUPY "/env/site-packages/cupy/cuda/memory.so+0x10 __pyx_f_4cupy_4cuda_6memory"

TEST(a_site_is_a_pools_only_while_that_pool_is_on) {
    static const struct {
        const char *stack, *site;
    } rows[] = {
        {XLA "stream_executor::Allocate<" XLA "tsl::BFCAllocator::Extend<a.py:1 f", "JAX's pool, grown at a.py:1 f"},
        {XLA "stream_executor::Allocate<" XLA "helper</src/jax/_src/api.py:3 put<a.py:1 f", "a.py:1 f"},
        {XLA "xla_cuda_plugin.so+0x10<a.py:1 f", "JAX's pool, grown at a.py:1 f"},
        {"libcuda.so.1+0x10 cuMemAlloc<" XLA "stream_executor::Allocate<libc.so.6+0x10 clone", "a thread of JAX"},
        {TENSORFLOW "tsl::BFCAllocator::Extend<a.py:1 f", "TensorFlow's pool, grown at a.py:1 f"},
        {TENSORFLOW "tensorflow::MatMulOp::Compute()<" TENSORFLOW "tensorflow::BaseGPUDevice::Compute()",
         "tensorflow::MatMulOp"},
        {CUPY "_22SingleDeviceMemoryPool__try_malloc<a.py:1 f", "CuPy's pool, grown at a.py:1 f"},
        {CUPY "__malloc</env/site-packages/cupy/_creation/basic.py:3 empty<a.py:1 f", "a.py:1 f"},
        {"app+0x10 rmm::mr::pool_memory_resource::expand<app.c:9 main", "RMM's pool, grown at app.c:9 main"},
        {"librmm.so+0x10 rmm::_RMM_26_10::mr::detail::pool_memory_resource_impl::expand_pool<a.py:1 f",
         "RMM's pool, grown at a.py:1 f"},
        {"app+0x10 rmm::device_buffer::device_buffer<app.c:9 main", "app.c:9 main"},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        build_plain(builder, MIB, row->stack);
        build_finish(builder, NULL);
        assert_string_equal(sites_label_of_stack(&builder->sites, builder->device->blocks.items[0].stack), row->site);
        build_end(builder);
    }
}

TEST(two_stacks_are_one_site_only_if_their_keys_are_equal) {
    static const struct {
        const char *one, *other;
        bool is_one_site;
    } rows[] = {
        {"a/model.py:3 f<main.py:1 g", "a/model.py:3 f<main.py:2 g", true},
        {"a/model.py:3 f", "b/model.py:3 f", false},
        {"a/model.py:3 f", "a/model.py:4 f", false},
        {"app+0x10 work", "app+0x20 work", false},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        build_plain(builder, MIB, row->one);
        build_plain(builder, MIB, row->other);
        /* So that neither holds most of the peak, which would split it. */
        build_plain(builder, GIB, "main.py:9 large");
        const struct subject *subject = build_finish(builder, NULL);
        site_id one = subject_site(subject, builder->device->blocks.items[0].stack);
        site_id other = subject_site(subject, builder->device->blocks.items[1].stack);
        assert_row(row->other, (one == other) == row->is_one_site);
        assert_row(row->other,
                   text_is(sites_label(&builder->sites, one), sites_label(&builder->sites, other)) == row->is_one_site);
        build_end(builder);
    }
}

TEST(a_helper_that_holds_most_of_the_peak_is_split_by_its_callers) {
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    build_plain(builder, 2 * MIB, "helper.c:3 take<app.c:10 weights");
    build_plain(builder, MIB, "helper.c:3 take<app.c:20 cache");
    const struct subject *subject = build_finish(builder, NULL);
    const struct site_key *one =
        sites_key(subject->sites, subject_site(subject, builder->device->blocks.items[0].stack));
    const struct site_key *other =
        sites_key(subject->sites, subject_site(subject, builder->device->blocks.items[1].stack));
    assert_ptr_equal(one->place, other->place);
    assert_string_equal(one->caller->function, "weights");
    assert_string_equal(other->caller->function, "cache");
    build_end(builder);
}

#define LIB(offset, function) "/usr/lib/libsim.so+" #offset " " function
#define STRIPPED(offset) LIB(offset, "libsim.so+" #offset)
#define TAKE LIB(0x10, "take")
#define APP "app.c:9 main"
#define BARE_APP "app+0x90 app+0x90"

TEST(one_line_that_holds_everything_is_split_where_the_librarys_stacks_part) {
    static const struct {
        const char *why;
        struct {
            uint64_t mib;
            const char *stack, *site;
        } blocks[4];
    } rows[] = {
        {"shared helpers are passed over, and a function's calls stay together",
         {{20, TAKE "<" LIB(0x20, "grow") "<" LIB(0x30, "forces") "<" APP, APP " > forces"},
          {20, TAKE "<" LIB(0x20, "grow") "<" LIB(0x38, "forces") "<" APP, APP " > forces"},
          {30, TAKE "<" LIB(0x20, "grow") "<" LIB(0x40, "grid") "<" APP, APP " > grid"},
          {30, TAKE "<" LIB(0x50, "tiles") "<" LIB(0x60, "start") "<" APP, APP " > tiles"}}},
        {"a few stray bytes do not move the name outwards",
         {{60, TAKE "<" LIB(0x30, "forces") "<" LIB(0x60, "start") "<" APP, APP " > forces"},
          {1, TAKE "<" LIB(0x30, "forces") "<" LIB(0x70, "again") "<" APP, APP " > forces"},
          {39, TAKE "<" LIB(0x40, "grid") "<" LIB(0x60, "start") "<" APP, APP " > grid"}}},
        {"only the calls inside one function differ",
         {{50, TAKE "<" LIB(0x30, "start") "<" APP, APP " > start @0x30"},
          {50, TAKE "<" LIB(0x38, "start") "<" APP, APP " > start @0x38"}}},
        {"a callee that was worth naming stays",
         {{45, TAKE "<" LIB(0x30, "forces") "<" APP, APP " > forces > take @0x10"},
          {45, TAKE "<" LIB(0x40, "grid") "<" APP, APP " > grid > take @0x10"},
          {10, LIB(0x50, "tiles") "<" APP, APP " > tiles @0x50"}}},
        {"the user's own callers come first",
         {{50, TAKE "<" LIB(0x30, "forces") "<app.c:3 make<" APP, APP " > app.c:3 make"},
          {50, TAKE "<" LIB(0x40, "grid") "<app.c:3 make<app.c:8 main", "app.c:8 main > app.c:3 make"}}},
        {"no frame is the user's",
         {{50, TAKE "<" LIB(0x30, "forces"), "forces > take @0x10"},
          {50, TAKE "<" LIB(0x40, "grid"), "grid > take @0x10"}}},
        {"stripped code is named by what it calls",
         {{50, STRIPPED(0x8) "<" TAKE "<" STRIPPED(0x30) "<" LIB(0x60, "start") "<" BARE_APP,
           "app+0x90 > libsim.so+0x30 > take"},
          {50, STRIPPED(0x8) "<" TAKE "<" STRIPPED(0x40) "<" LIB(0x60, "start") "<" BARE_APP,
           "app+0x90 > libsim.so+0x40 > take"}}},
        {"even with nothing to split", {{50, TAKE "<" LIB(0x60, "start") "<" BARE_APP, "app+0x90 > start"}}},
        {"a line that holds half stays whole",
         {{25, TAKE "<" LIB(0x30, "forces") "<" APP, APP},
          {25, TAKE "<" LIB(0x40, "grid") "<" APP, APP},
          {50, "app.c:8 main", "app.c:8 main"}}},
        {"so does one with nothing much to split off",
         {{99, TAKE "<" LIB(0x30, "forces") "<" APP, APP}, {1, TAKE "<" LIB(0x40, "grid") "<" APP, APP}}},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        for (size_t i = 0; i < COUNT_OF(row->blocks) && row->blocks[i].stack; i++)
            build_plain(builder, row->blocks[i].mib * MIB, row->blocks[i].stack);
        build_finish(builder, NULL);
        for (size_t i = 0; i < builder->device->blocks.count; i++)
            assert_row(row->why, text_is(sites_label_of_stack(&builder->sites, builder->device->blocks.items[i].stack),
                                         row->blocks[i].site));
        build_end(builder);
    }
}

/* The names are those of PyTorch's headers, in ATen/ops. */
TEST(an_operator_is_named_without_its_overload) {
    static const struct {
        const char *function, *name;
    } rows[] = {
        {"at::_ops::add_Tensor::call", "aten::add"},
        {"at::_ops::add__Tensor::call", "aten::add_"},
        {"at::_ops::sum_dim_IntList::call", "aten::sum"},
        {"at::_ops::to_dtype_layout::call", "aten::to"},
        {"at::_ops::lstm_input::call", "aten::lstm"},
        {"at::_ops::lstm_cell::call", "aten::lstm_cell"},
        {"at::_ops::gelu_backward_grad_input::call", "aten::gelu_backward"},
        {"at::_ops::_softmax_backward_data::call", "aten::_softmax_backward_data"},
    };
    struct arena arena = {0};
    each_row (row, rows)
        assert_string_equal(pytorch_framework.operator_name(row->function, false, &arena), row->name);
    arena_free(&arena);
}

TEST(a_module_that_has_only_a_number_is_written_as_an_index) {
    struct arena arena = {0};
    assert_string_equal(module_path_label("Sequential", "2", false, &arena), "Sequential[2]");
    assert_string_equal(module_path_label("Sequential", "*.10", true, &arena), "Sequential[*][10]");
    assert_string_equal(module_path_label("Net", "layers.2", false, &arena), "layers.2");
    assert_string_equal(module_path_label("Net", "layers.2", true, &arena), "Net: layers.2");
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_that_has_only_a_number_is_written_as_an_index),
        cmocka_unit_test(a_site_is_the_frame_that_says_the_most),
        cmocka_unit_test(an_operator_is_named_without_its_overload),
        cmocka_unit_test(a_site_is_a_pools_only_while_that_pool_is_on),
        cmocka_unit_test(two_stacks_are_one_site_only_if_their_keys_are_equal),
        cmocka_unit_test(a_helper_that_holds_most_of_the_peak_is_split_by_its_callers),
        cmocka_unit_test(one_line_that_holds_everything_is_split_where_the_librarys_stacks_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
