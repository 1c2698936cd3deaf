#include "builder.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_is_the_frame_that_says_the_most),
        cmocka_unit_test(two_stacks_are_one_site_only_if_their_keys_are_equal),
        cmocka_unit_test(a_helper_that_holds_most_of_the_peak_is_split_by_its_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
