/* The laws of sizes, and forecasts from runs that are hard to line up. */
#include "builder.h"

#include "analysis/fit/enough.h"
#include "analysis/fit/forecast.h"

TEST(a_size_has_an_exact_law_only_if_chance_would_not_give_it) {
    static const struct {
        const char *name;
        size_t count;
        struct law_point points[3];
        bool are_rounded;
        uint64_t at_1000; /* 0 if it has none */
    } rows[] = {
        {"fixed", 2, {{4, 70}, {2, 70}}, false, 70},
        {"linear", 2, {{5, 35}, {3, 21}}, false, 7000},
        {"quadratic", 2, {{6, 72}, {4, 32}}, false, 2000000},
        {"shifted labels", 2, {{256, 255 * 8}, {128, 127 * 8}}, false, 999 * 8},
        {"a halo", 2, {{64, 66 * 66}, {32, 34 * 34}}, false, 1002 * 1002},
        {"a line through two", 2, {{4, 1040}, {2, 1020}}, false, 0},
        {"a line through three", 3, {{8, 1080}, {4, 1040}, {2, 1020}}, false, 11000},
        {"a third point off the power", 3, {{8, 80}, {4, 40}, {2, 27}}, false, 0},
        {"rounded to fill a hole", 2, {{4, 9 * MIB}, {2, 4 * MIB}}, true, 2000 * MIB},
        {"the same, not rounded", 2, {{4, 9 * MIB}, {2, 4 * MIB}}, false, 0},
    };
    each_row (row, rows) {
        struct law law;
        bool is_exact = law_exact(row->points, row->count, row->are_rounded, &law);
        assert_row(row->name, row->at_1000 == (is_exact ? law_bytes_at(&law, 1000) : 0));
    }
}

TEST(a_dimension_may_have_one_more_than_a_power) {
    struct law law;
    assert_true(law_exact_dimension((struct law_point[]){{224, 197}, {112, 50}}, 2, &law));
    assert_int_equal(law_bytes_at(&law, 448), 28 * 28 + 1);
    assert_false(law_exact_dimension((struct law_point[]){{4, 463}, {2, 411}}, 2, &law));
}

typedef void program(struct builder *builder, uint64_t value);

struct outcome {
    uint64_t peak_bytes;
    bool is_reliable;
};

static struct outcome predict(program *run, enum pool_owner owner, uint64_t small, uint64_t large, uint64_t at) {
    struct forecast_question question = {.count = 2, .values = {small, large}, .at = at};
    struct builder *builders[2];
    for (size_t i = 0; i < 2; i++) {
        builders[i] = build_begin(owner);
        run(builders[i], question.values[i]);
        question.subjects[i] = build_finish(builders[i], NULL);
    }
    struct forecast forecast;
    forecast_init(&forecast, &question);
    struct outcome outcome = {forecast.at.peak_bytes, forecast_is_reliable(&forecast)};
    forecast_free(&forecast);
    build_end(builders[0]);
    build_end(builders[1]);
    return outcome;
}

static void use_briefly(struct builder *builder, uint64_t size_bytes, const char *stack) {
    build_free(builder, build_plain(builder, size_bytes, stack), "");
}

/* No block has a stack, all sizes are powers of two, and each layer takes scratch memory for each sample. */
static void step_with_loops(struct builder *builder, uint64_t batch) {
    uint64_t activations[40], gradients[40];
    for (int layer = 0; layer < 40; layer++) {
        activations[layer] = build_plain(builder, (batch * MIB) << (layer % 3), "");
        for (uint64_t sample = 0; sample < batch; sample++)
            use_briefly(builder, 32 * MIB, "");
    }
    for (int layer = 39; layer >= 0; layer--) {
        gradients[layer] = build_plain(builder, (4 * MIB) << (layer % 2), "");
        build_free(builder, activations[layer], "");
    }
    for (int layer = 0; layer < 40; layer++)
        build_free(builder, gradients[layer], "");
}

static void loops_over_samples(struct builder *builder, uint64_t batch) {
    for (int step = 0; step < 3; step++)
        step_with_loops(builder, batch);
}

/* An epoch has 200 samples, so a smaller batch makes more steps, and each has a short last one. */
static void ends_with_a_short_batch(struct builder *builder, uint64_t batch) {
    for (int epoch = 0; epoch < 3; epoch++) {
        for (uint64_t left = 200; left; left -= LESSER(batch, left)) {
            uint64_t inputs = build_plain(builder, LESSER(batch, left) * MIB, "train.py:5 step");
            uint64_t outputs = build_plain(builder, LESSER(batch, left) * 3 * MIB, "train.py:6 step");
            build_free(builder, inputs, "");
            build_free(builder, outputs, "");
        }
    }
}

/* Sizes of 2, 4 and 8 MiB become 4, 8 and 16, beside a weight of 32. */
static void began_before_its_history(struct builder *builder, uint64_t batch) {
    uint64_t sizes[] = {32 * MIB, 4 * batch * MIB, batch * MIB, 2 * batch * MIB};
    each_row (size, sizes)
        history_older_block(&builder->history, builder->device,
                            (struct block){.address = build_address(builder, *size),
                                           .size_bytes = *size,
                                           .born_ns = NO_TIME,
                                           .flags = MEMORY_PLAIN});
    use_briefly(builder, MIB, "train.py:5 step");
}

static void is_started_from_another_line(struct builder *builder, uint64_t batch) {
    build_plain(builder, batch * MIB, batch == 2 ? "model.py:5 step<main.py:1 main" : "model.py:5 step<main.py:2 main");
}

/* The smaller run warms up for longer than any window of the alignment. */
static void has_a_long_stretch_of_its_own(struct builder *builder, uint64_t batch) {
    for (uint64_t i = 0; batch == 2 && i < 300; i++)
        build_plain(builder, 1, "train.py:2 warm_up");
    for (uint64_t layer = 1; layer <= 100; layer++)
        build_plain(builder, layer * (layer % 2 ? batch : 1) * MIB, "train.py:5 step");
}

TEST(runs_that_differ_in_harmless_ways_give_the_exact_peak) {
    static const struct {
        const char *name;
        program *run;
        uint64_t small, large, at, peak_mib;
    } rows[] = {
        {"scratch for each sample", loops_over_samples, 2, 64, 256, 256 * (14 + 13 * 2 + 13 * 4) + 32},
        {"short batches", ends_with_a_short_batch, 16, 32, 100, 400},
        {"older blocks", began_before_its_history, 2, 4, 100, 32 + 700 + 1},
        {"another outer line", is_started_from_another_line, 2, 4, 100, 100},
        {"a long stretch", has_a_long_stretch_of_its_own, 2, 4, 10, 2550 + 10 * 2500},
    };
    each_row (row, rows) {
        struct outcome outcome = predict(row->run, OWNER_NO_FRAMEWORK, row->small, row->large, row->at);
        assert_row(row->name, outcome.peak_bytes == row->peak_mib * MIB);
        assert_row(row->name, outcome.is_reliable);
    }
}

/* As PyTorch sums 8,192 columns: the sizes are those that it asked for on 132 multiprocessors. */
static void sums_a_bias(struct builder *builder, uint64_t batch) {
    build_tensor(builder, batch * 8 * MIB, "train.py:5 step");
    uint64_t buffer = build_tensor(builder, batch * 16 * MIB, ""), counters = build_tensor(builder, 256, "");
    build_free(builder, counters, "");
    build_free(builder, buffer, "");
}

TEST(a_reductions_buffer_stops_growing) {
    assert_int_equal(predict(sums_a_bias, OWNER_PYTORCH, 4, 8, 64).peak_bytes, (512 + 132) * MIB + 512);
}

static void add_phase(struct builder *builder, enum job_phase phase, unsigned flags) {
    builder->now_ns += NS_PER_MS;
    vec_push(&builder->profile.phases,
             (struct phase_start){builder->now_ns, .phase = (uint8_t)phase, .flags = (uint8_t)flags});
}

TEST(a_run_is_not_stopped_while_it_accumulates_its_first_gradients) {
    static const struct {
        const char *name;
        int passes, passes_in_step; /* 0 for no optimizer */
        bool is_enough;
    } rows[] = {
        {"in its third step", 3, 1, false}, {"in its fourth", 4, 1, true},       {"still accumulating", 15, 16, false},
        {"two steps of 16", 40, 16, false}, {"three steps of 16", 49, 16, true}, {"no optimizer ever", 200, 0, true},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_PYTORCH);
        for (int pass = 1; pass <= row->passes; pass++) {
            add_phase(builder, JOB_FORWARD, PHASE_IS_TRAINING);
            add_phase(builder, JOB_BACKWARD, 0);
            if (row->passes_in_step && pass % row->passes_in_step == 0) {
                add_phase(builder, JOB_OPTIMIZER, 0);
                add_phase(builder, JOB_BETWEEN_PHASES, PHASE_ENDS_OPTIMIZER);
            }
        }
        assert_row(row->name, enough_steps_are_over(build_finish(builder, NULL), 3) == row->is_enough);
        build_end(builder);
    }
}

/* Three backward passes, after 2, 4 and 20 calls of the model. */
static size_t count_steps_of_inference(bool backward_frees_the_calls) {
    static const int lengths[] = {2, 4, 20};
    struct builder *builder = build_begin(OWNER_PYTORCH);
    each_row (length, lengths) {
        uint64_t saved[20];
        for (int call = 0; call < *length; call++) {
            add_phase(builder, JOB_FORWARD, PHASE_IS_TRAINING);
            saved[call] = build_tensor(builder, MIB, FORWARD("policy.py:3 forward"));
            if (!backward_frees_the_calls)
                build_free(builder, saved[call], "");
        }
        add_phase(builder, JOB_BACKWARD, 0);
        for (int call = 0; backward_frees_the_calls && call < *length; call++)
            build_free(builder, saved[call], BACKWARD);
        add_phase(builder, JOB_OPTIMIZER, 0);
        add_phase(builder, JOB_BETWEEN_PHASES, PHASE_ENDS_OPTIMIZER);
    }
    struct loop_steps steps = steps_find(build_finish(builder, NULL));
    size_t count = 0;
    vec_each (step, &steps)
        if (step->kind == STEP_INFERENCE)
            count++;
    build_end(builder);
    return count;
}

TEST(calls_that_one_backward_pass_frees_are_an_episode_and_not_inference) {
    assert_int_equal(count_steps_of_inference(true), 0);
    assert_true(count_steps_of_inference(false) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_that_one_backward_pass_frees_are_an_episode_and_not_inference),
        cmocka_unit_test(a_size_has_an_exact_law_only_if_chance_would_not_give_it),
        cmocka_unit_test(a_dimension_may_have_one_more_than_a_power),
        cmocka_unit_test(runs_that_differ_in_harmless_ways_give_the_exact_peak),
        cmocka_unit_test(a_reductions_buffer_stops_growing),
        cmocka_unit_test(a_run_is_not_stopped_while_it_accumulates_its_first_gradients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
