/* What a picture squeezes and shortens. */
#include "builder.h"

#include "analysis/usage/timeline.h"
#include "render/charts/labels.h"

#define MILLISECOND_NS INT64_C(1000000)

static void churn(struct builder *builder, int times, uint64_t size_bytes) {
    for (int i = 0; i < times; i++)
        build_free(builder, build_plain(builder, size_bytes, "app.c:9 work"), "app.c:10 work");
}

static struct time_folds folds_of(const struct subject *subject) {
    return folds_find_in_time(subject, &(struct marks){0}, window_of_history(subject->profile, subject->device));
}

TEST(a_long_pause_is_folded_and_every_time_keeps_its_place_in_the_order) {
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    churn(builder, 500, MIB);
    builder->now_ns += 5000 * MILLISECOND_NS;
    churn(builder, 500, MIB);
    const struct subject *subject = build_finish(builder, NULL);
    struct time_folds folds = folds_of(subject);
    assert_int_equal(folds.count, 1);
    assert_int_equal(folds.items[0].window.from_ns, 1000 * MILLISECOND_NS);
    assert_int_equal(folds.items[0].window.to_ns, 6001 * MILLISECOND_NS);
    int64_t last = -1;
    for (int64_t time_ns = 0; time_ns < 7000 * MILLISECOND_NS; time_ns += 7 * MILLISECOND_NS) {
        int64_t position = folds_position_of(&folds, time_ns);
        assert_true(position > last);
        assert_true(llabs(folds_time_at(&folds, position) - time_ns) < 1000);
        last = position;
    }
    assert_true(last < 2200 * MILLISECOND_NS);
    build_end(builder);
}

TEST(pauses_that_recur_and_those_of_a_short_run_are_left_alone) {
    static const struct {
        const char *name;
        int pauses, times;
    } rows[] = {{"a wait for each batch", 20, 10}, {"four allocations", 1, 2}};
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        for (int pause = 0; pause < row->pauses; pause++) {
            churn(builder, row->times, MIB);
            builder->now_ns += 1000 * MILLISECOND_NS;
        }
        churn(builder, row->times, MIB);
        assert_row(row->name, folds_of(build_finish(builder, NULL)).count == 0);
        build_end(builder);
    }
}

TEST(bytes_are_squeezed_only_below_what_is_always_there) {
    static const struct {
        const char *name;
        uint64_t steady_bytes, moving_bytes, knee_bytes;
    } rows[] = {{"mostly flat", 900 * MIB, 100 * MIB, 890 * MIB},
                {"half flat", 500 * MIB, 500 * MIB, 0},
                {"all flat", 900 * MIB, 512, 0},
                {"a few bytes", 1, 30, 0}};
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        build_plain(builder, row->steady_bytes, "app.c:3 load");
        churn(builder, 500, row->moving_bytes);
        const struct subject *subject = build_finish(builder, NULL);
        struct window window = window_of_history(subject->profile, subject->device);
        assert_row(row->name, folds_find_knee(subject->device, window, &(struct time_folds){0}) == row->knee_bytes);
        build_end(builder);
    }
}

TEST(a_short_label_keeps_the_place_where_it_differs_wherever_that_is) {
    enum { LENGTH = 200, MOST_BYTES = 40 };
    struct arena arena = {0};
    for (size_t at = 0; at < LENGTH; at++) {
        char first[LENGTH + 1] = {0}, second[LENGTH + 1] = {0};
        memset(first, 'a', LENGTH);
        memset(second, 'a', LENGTH);
        second[at] = 'B';
        const char *labels[] = {first, second};
        const char *shown = label_among(labels, 2, 1, MOST_BYTES, &arena);
        assert_non_null(strchr(shown, 'B'));
        assert_true(strlen(shown) <= MOST_BYTES + 2 * strlen("…"));
    }
    arena_free(&arena);
}

TEST(a_short_label_is_valid_text) {
    struct arena arena = {0};
    const char *labels[] = {"内存内存内存内存内存内存内存内存甲内存内存内存内存内存内存内存内存",
                            "内存内存内存内存内存内存内存内存乙内存内存内存内存内存内存内存内存"};
    for (size_t most_bytes = 16; most_bytes < 100; most_bytes++) {
        const char *shown = label_among(labels, 2, 0, most_bytes, &arena);
        assert_int_equal(text_printable_size(shown, strlen(shown)), strlen(shown));
        assert_non_null(strstr(shown, "甲"));
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_pause_is_folded_and_every_time_keeps_its_place_in_the_order),
        cmocka_unit_test(pauses_that_recur_and_those_of_a_short_run_are_left_alone),
        cmocka_unit_test(bytes_are_squeezed_only_below_what_is_always_there),
        cmocka_unit_test(a_short_label_keeps_the_place_where_it_differs_wherever_that_is),
        cmocka_unit_test(a_short_label_is_valid_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
