/* The analyses of usage/, training/ and replay/. */
#include "builder.h"

#include "analysis/replay/whatif.h"
#include "analysis/training/steps.h"
#include "analysis/usage/groups.h"
#include "analysis/usage/peak.h"
#include "analysis/usage/timeline.h"

static uint64_t bytes_of_group(struct groups groups, const char *name) {
    vec_each (group, &groups)
        if (text_is(group->name, name))
            return group->bytes;
    return 0;
}

/* The peak, of 11 MiB, comes after the third event. 5 MiB is live at the end. */
static struct builder *spike(void) {
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    build_plain(builder, 4 * MIB, "a.c:1 weights");
    uint64_t first = build_plain(builder, 4 * MIB, "b.c:1 scratch"),
             second = build_plain(builder, 3 * MIB, "b.c:2 sum");
    build_free(builder, first, "");
    build_free(builder, second, "");
    build_plain(builder, MIB, "a.c:2 result");
    return builder;
}

TEST(groups_split_what_was_live_at_their_moment) {
    static const char *const patterns[] = {"mine=b.c", NULL};
    static const struct {
        struct group_question question;
        const char *name;
        uint64_t bytes, all_bytes;
    } rows[] = {
        {{BY_SITE, 3}, "b.c:2 sum", 3 * MIB, 11 * MIB},      {{BY_SITE, NO_MOMENT}, "b.c:2 sum", 3 * MIB, 11 * MIB},
        {{BY_SITE, 6}, "a.c:2 result", MIB, 5 * MIB},        {{BY_FILE, 3}, "b.c", 7 * MIB, 11 * MIB},
        {{BY_SITE, 3, patterns}, "mine", 7 * MIB, 11 * MIB},
    };
    struct builder *builder = spike();
    const struct subject *subject = build_finish(builder, NULL);
    assert_int_equal(peak_moment(subject->profile, subject->device), 3);
    each_row (row, rows) {
        struct groups groups = groups_at(subject, row->question);
        assert_row(row->name, bytes_of_group(groups, row->name) == row->bytes);
        assert_row(row->name, groups.bytes == row->all_bytes);
    }
    build_end(builder);
}

TEST(a_timeline_keeps_the_spike_however_few_its_columns) {
    struct builder *builder = spike();
    const struct subject *subject = build_finish(builder, NULL);
    struct bands bands = bands_choose(catalog_of(subject), COLORING_SITE);
    for (size_t columns = 1; columns < 10; columns++) {
        struct steps steps = timeline_steps(&bands, window_of_history(subject->profile, subject->device),
                                            &(struct time_folds){0}, columns);
        uint64_t highest_bytes = 0;
        vec_each (step, &steps) {
            uint64_t bytes = 0;
            for (size_t band = 0; band < bands.count; band++)
                bytes += step->bytes[band];
            highest_bytes = GREATER(highest_bytes, bytes);
        }
        assert_int_equal(highest_bytes, 11 * MIB);
        vec_free(&steps);
    }
    build_end(builder);
}

TEST(reserved_bytes_are_used_or_rounding_or_holes_or_free_segments) {
    static const struct {
        enum pool_owner owner;
        uint64_t rounding_bytes;
    } rows[] = {{OWNER_PYTORCH, 1024 - 1000}, {OWNER_NO_FRAMEWORK, 0}};
    each_row (row, rows) {
        struct builder *builder = build_begin(row->owner);
        build_pooled(builder, build_segment(builder, 2 * MIB), 1000, "train.py:1 small");
        build_segment(builder, 20 * MIB);
        struct usage total = build_finish(builder, NULL)->waste.total;
        assert_int_equal(total.used_bytes, 1000);
        assert_int_equal(total.rounding_bytes, row->rounding_bytes);
        assert_int_equal(total.hole_bytes, 2 * MIB - 1000 - row->rounding_bytes);
        assert_int_equal(total.free_segment_bytes, 20 * MIB);
        build_end(builder);
    }
}

/* One weight of 8 MiB, with one of optimizer state. Each step peaks in backward, with 16 MiB of activations. */
static struct builder *training(enum pool_owner owner, int steps) {
    struct builder *builder = build_begin(owner);
    build_tensor(builder, 8 * MIB, TORCH "nn/modules/linear.py:9 __init__<train.py:10 main");
    for (int step = 0; step < steps; step++) {
        uint64_t activation = build_tensor(builder, 16 * MIB, FORWARD("model.py:5 forward"));
        uint64_t gradient = build_tensor(builder, 8 * MIB, BACKWARD);
        build_free(builder, activation, BACKWARD);
        if (step == 0)
            build_tensor(builder, 8 * MIB, OPTIMIZER(7));
        build_free(builder, build_tensor(builder, MIB, OPTIMIZER(8)), OPTIMIZER(8));
        build_free(builder, gradient, ZERO_GRAD);
    }
    return builder;
}

TEST(a_training_peak_is_split_by_category_and_by_phase) {
    static const struct {
        const char *category;
        uint64_t bytes;
    } rows[] = {
        {"parameters", 8 * MIB}, {"optimizer state", 8 * MIB}, {"gradients", 8 * MIB}, {"activations", 16 * MIB}};
    struct builder *builder = training(OWNER_PYTORCH, 3);
    const struct subject *subject = build_finish(builder, NULL);
    each_row (row, rows)
        assert_row(row->category, bytes_of_group(groups_of_categories_at_peak(subject), row->category) == row->bytes);
    struct phase_peaks peaks = phase_peaks(subject->profile, subject->device, &subject->phases);
    static const struct phase_peak expected[] = {
        {"backward", 40 * MIB}, {"forward", 32 * MIB}, {"optimizer", 25 * MIB}};
    assert_int_equal(peaks.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(peaks.items[i].name, expected[i].name);
        assert_int_equal(peaks.items[i].peak_bytes, expected[i].peak_bytes);
    }
    build_end(builder);
}

TEST(the_same_frames_have_no_categories_in_a_pool_that_is_not_pytorchs) {
    struct builder *builder = training(OWNER_NO_FRAMEWORK, 3);
    assert_int_equal(groups_of_categories_at_peak(build_finish(builder, NULL)).count, 0);
    build_end(builder);
}

TEST(steps_are_backward_passes_in_pytorchs_pool_alone) {
    static const struct {
        enum pool_owner owner;
        size_t found;
    } rows[] = {{OWNER_PYTORCH, 7}, {OWNER_NO_FRAMEWORK, 0}};
    each_row (row, rows) {
        struct builder *builder = training(row->owner, 7);
        assert_int_equal(steps_find(build_finish(builder, NULL)).count, row->found);
        build_end(builder);
    }
}

/* PyTorch gives a request of 1 to 10 MiB a segment of 20 MiB. The driver gives what it is asked for. */
TEST(the_least_capacity_follows_the_pools_model) {
    static const struct {
        enum pool_owner owner;
        uint64_t least_bytes;
    } rows[] = {{OWNER_PYTORCH, 20 * MIB}, {OWNER_NO_FRAMEWORK, 5 * MIB}};
    each_row (row, rows) {
        struct builder *builder = build_begin(row->owner);
        uint64_t segment = build_segment(builder, 20 * MIB);
        build_pooled(builder, segment, 2 * MIB, "train.py:1 one");
        build_pooled(builder, segment + 2 * MIB, 3 * MIB, "train.py:2 other");
        const struct subject *subject = build_finish(builder, NULL);
        struct whatif_question question = {.capacity_bytes = row->least_bytes - 1, .wants_least_capacity = true};
        struct whatif answer = whatif_answer(subject->profile, subject->sites, subject->device, question);
        assert_int_equal(answer.has_model, row->owner == OWNER_PYTORCH);
        assert_int_equal(answer.least_capacity_bytes, row->least_bytes);
        assert_false(answer.changed.fits);
        build_end(builder);
    }
}

TEST(the_highest_level_of_any_stretch_is_that_of_a_plain_search) {
    enum { EVENTS = 200 };
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    uint64_t expected[EVENTS + 1] = {0};
    for (size_t i = 0; i < EVENTS; i += 2) {
        expected[i + 1] = 1 + i * 7919 % 1000;
        build_free(builder, build_plain(builder, expected[i + 1], ""), "");
    }
    struct levels levels = levels_build(build_finish(builder, NULL)->device);
    for (size_t first = 0; first <= EVENTS; first++) {
        uint64_t highest = 0;
        for (size_t last = first; last <= EVENTS; last++) {
            highest = GREATER(highest, expected[last]);
            assert_int_equal(levels_highest(&levels, first, last), highest);
        }
    }
    levels_free(&levels);
    build_end(builder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_level_of_any_stretch_is_that_of_a_plain_search),
        cmocka_unit_test(groups_split_what_was_live_at_their_moment),
        cmocka_unit_test(a_timeline_keeps_the_spike_however_few_its_columns),
        cmocka_unit_test(reserved_bytes_are_used_or_rounding_or_holes_or_free_segments),
        cmocka_unit_test(a_training_peak_is_split_by_category_and_by_phase),
        cmocka_unit_test(the_same_frames_have_no_categories_in_a_pool_that_is_not_pytorchs),
        cmocka_unit_test(steps_are_backward_passes_in_pytorchs_pool_alone),
        cmocka_unit_test(the_least_capacity_follows_the_pools_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
