/* Loops that leak, and loops that only look as if they did. Each expected figure is arithmetic on the loop. */
#include "builder.h"

#include "analysis/findings/findings.h"

enum { STEPS = 40 };

struct loop {
    struct builder *builder;
    uint64_t kept[STEPS];
};

static void keeps_a_block(struct loop *loop, int step) {
    loop->kept[step] = build_plain(loop->builder, MIB, "app.c:6 keep");
}

static void keeps_nothing(struct loop *loop, int step) {
    keeps_a_block(loop, step);
    build_free(loop->builder, loop->kept[step], "");
}

static void keeps_three_buffers(struct loop *loop, int step) {
    keeps_a_block(loop, step);
    build_plain(loop->builder, 2 * MIB, "app.c:7 keep");
    build_plain(loop->builder, 4 * MIB, "app.c:8 keep");
}

static void starts_late(struct loop *loop, int step) {
    if (step >= 25)
        keeps_a_block(loop, step);
}

static void keeps_every_fourth(struct loop *loop, int step) {
    if (step % 4 == 0)
        keeps_a_block(loop, step);
}

static void changes_its_stack(struct loop *loop, int step) {
    build_plain(loop->builder, MIB, step < 7 ? "app.c:6 keep<app.c:20 cold" : "app.c:6 keep<app.c:30 warm");
}

static void keeps_one_of_many(struct loop *loop, int step) {
    uint64_t others[3];
    for (size_t i = 0; i < 4; i++) {
        if (i < 3)
            others[i] = build_plain(loop->builder, MIB, "app.c:6 keep");
        else
            keeps_a_block(loop, step);
    }
    for (size_t i = 0; i < 3; i++)
        build_free(loop->builder, others[i], "");
}

static void copies_into_a_larger_buffer(struct loop *loop, int step) {
    loop->kept[step] = build_plain(loop->builder, (uint64_t)(step + 1) * MIB, "app.c:6 keep");
    if (step)
        build_free(loop->builder, loop->kept[step - 1], "");
}

static void needs_larger_temporaries(struct loop *loop, int step) {
    uint64_t first = build_plain(loop->builder, (uint64_t)(step + 1) * MIB, "app.c:6 keep");
    uint64_t second = build_plain(loop->builder, (uint64_t)(step + 1) * MIB, "app.c:6 keep");
    build_free(loop->builder, first, "");
    build_free(loop->builder, second, "");
}

static void fills_a_cache(struct loop *loop, int step) {
    if (step < 30)
        keeps_a_block(loop, step);
}

static void keeps_the_latest(struct loop *loop, int step) {
    keeps_a_block(loop, step);
    if (step >= 20)
        build_free(loop->builder, loop->kept[step - 20], "");
}

static void keeps_three_checkpoints(struct loop *loop, int step) {
    if (step % 8 == 0)
        keeps_a_block(loop, step);
    if (step % 8 == 0 && step >= 24)
        build_free(loop->builder, loop->kept[step - 24], "");
}

static void slows_down(struct loop *loop, int step) {
    bool is_power_of_two = (step & (step - 1)) == 0;
    if (is_power_of_two)
        keeps_a_block(loop, step);
}

static void empties_its_store(struct loop *loop, int step) {
    keeps_a_block(loop, step);
    for (int i = 0; step % 10 == 9 && i < 10; i++)
        build_free(loop->builder, loop->kept[step - i], "");
}

static const struct subject *run(struct loop *loop, void (*body)(struct loop *, int), bool has_ranges) {
    struct builder *builder = loop->builder = build_begin(OWNER_NO_FRAMEWORK);
    for (int layer = 0; layer < 30; layer++)
        build_plain(builder, 64 * MIB, "app.c:3 load");
    builder->now_ns += 100 * NS_PER_S;
    for (int step = 0; step < STEPS; step++) {
        int64_t start_ns = builder->now_ns;
        uint64_t scratch = build_plain(builder, 64 * MIB, "app.c:5 scratch");
        body(loop, step);
        build_free(builder, scratch, "");
        if (has_ranges)
            build_range(builder, "step", start_ns);
    }
    builder->now_ns += 100 * NS_PER_S;
    build_free(builder, build_plain(builder, MIB, "app.c:9 save"), "");
    return build_finish(builder, NULL);
}

TEST(a_leak_is_a_floor_that_rises_steadily_until_its_loop_ends) {
    static const struct {
        const char *name;
        void (*body)(struct loop *, int);
        uint64_t bytes, step_bytes;
        uint64_t turn_bytes; /* the rate where no range marks the steps; 0 if it is then not found */
    } rows[] = {
        {"a block in each step", keeps_a_block, STEPS * MIB, MIB, MIB},
        {"three lines are one leak", keeps_three_buffers, 7 * MIB * STEPS, 7 * MIB, 7 * MIB},
        {"a late start", starts_late, 15 * MIB, MIB, MIB},
        {"every fourth step", keeps_every_fourth, 10 * MIB, MIB / 4, MIB},
        {"one line with two stacks", changes_its_stack, STEPS * MIB, MIB, MIB},
        {"among temporaries of its own line", keeps_one_of_many, STEPS * MIB, MIB, MIB},
        {"one buffer that is copied", copies_into_a_larger_buffer, STEPS * MIB, MIB, 0},
        {"nothing is kept", keeps_nothing},
        {"larger and larger temporaries", needs_larger_temporaries},
        {"a cache that fills", fills_a_cache},
        {"a queue with a bound", keeps_the_latest},
        {"a short queue that fills late", keeps_three_checkpoints},
        {"a cache that slows down", slows_down},
        {"a store that the loop empties", empties_its_store},
    };
    each_row (row, rows) {
        for (int has_ranges = 0; has_ranges <= 1; has_ranges++) {
            struct loop loop;
            struct findings leaks;
            uint64_t rate_bytes = has_ranges ? row->step_bytes : row->turn_bytes;
            assert_row(row->name, findings_of_kind(run(&loop, row->body, has_ranges), FINDING_LEAK, &leaks));
            assert_row(row->name, leaks.count == (rate_bytes ? 1 : 0));
            if (rate_bytes) {
                assert_row(row->name, leaks.items[0].bytes == row->bytes);
                assert_row(row->name, leaks.items[0].leak.rate_bytes == rate_bytes);
            }
            build_end(loop.builder);
        }
    }
}

TEST(the_time_left_counts_an_earlier_spike_as_free) {
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    builder->device->total_bytes = 1000 * MIB;
    build_free(builder, build_plain(builder, 900 * MIB, "app.c:2 spike"), "");
    for (int step = 0; step < 20; step++) {
        uint64_t scratch = build_plain(builder, 100 * MIB, "app.c:5 scratch");
        build_plain(builder, 10 * MIB, "app.c:6 keep");
        build_free(builder, scratch, "");
    }
    struct findings leaks;
    findings_of_kind(build_finish(builder, NULL), FINDING_LEAK, &leaks);
    assert_int_equal(leaks.count, 1);
    assert_int_equal(leaks.items[0].leak.steps_left, (1000 - 100 - 200) / 10);
    build_end(builder);
}

TEST(a_wrapped_recording_of_the_first_release_has_its_leak_by_the_second) {
    enum { SPANS = 17 };
    for (uint64_t rate_bytes = 0; rate_bytes <= MIB; rate_bytes += MIB) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        build_plain(builder, SPANS * MIB, "app.c:6 keep");
        const struct subject *subject = build_finish(builder, NULL);
        struct device *device = builder->device;
        builder->profile.dropped_entries = 1000;
        device->floor_count = SPANS;
        device->floor_ns = NS_PER_S;
        for (uint64_t span = 0; span < SPANS; span++)
            vec_push(&device->floors, MIB + span * rate_bytes);
        struct findings leaks;
        findings_of_kind(subject, FINDING_LEAK, &leaks);
        assert_int_equal(leaks.count ? leaks.items[0].leak.rate_bytes : 0, rate_bytes);
        build_end(builder);
    }
}

/* Trains for `steps`, and then calls the model `calls` times, keeping an activation of each of its layers. */
static struct builder *evaluation_with_graphs(int steps, int calls) {
    struct builder *builder = build_begin(OWNER_PYTORCH);
    builder->profile.source = profile_add_text(&builder->profile, PROFILE_FROM_PYTORCH);
    for (int call = 0; call < steps + calls; call++) {
        uint64_t saved[8];
        uint64_t batch = build_tensor(builder, MIB, "train.py:19 step");
        for (size_t layer = 0; layer < COUNT_OF(saved); layer++)
            saved[layer] = build_tensor(builder, MIB, FORWARD("model.py:7 forward"));
        for (size_t layer = 0; call < steps && layer < COUNT_OF(saved); layer++) {
            build_free(builder, build_tensor(builder, MIB, BACKWARD), "");
            build_free(builder, saved[layer], "");
        }
        build_free(builder, batch, "");
    }
    return builder;
}

TEST(a_foreign_file_tells_calls_from_layers_only_by_its_training) {
    static const struct {
        const char *name;
        int steps, calls;
        bool could_look;
        uint64_t rate_bytes;
    } rows[] = {
        {"evaluation after training", 6, 6, true, 8 * MIB},
        {"training alone", 6, 0, true, 0},
        {"one forward pass", 0, 1, false, 0},
        {"calls that may be layers", 0, 12, false, 0},
    };
    each_row (row, rows) {
        struct builder *builder = evaluation_with_graphs(row->steps, row->calls);
        struct findings leaks;
        assert_row(row->name, findings_of_kind(build_finish(builder, NULL), FINDING_LEAK, &leaks) == row->could_look);
        assert_row(row->name, leaks.count == (row->rate_bytes ? 1 : 0));
        assert_row(row->name, !leaks.count || leaks.items[0].leak.rate_bytes == row->rate_bytes);
        build_end(builder);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_is_a_floor_that_rises_steadily_until_its_loop_ends),
        cmocka_unit_test(the_time_left_counts_an_earlier_spike_as_free),
        cmocka_unit_test(a_wrapped_recording_of_the_first_release_has_its_leak_by_the_second),
        cmocka_unit_test(a_foreign_file_tells_calls_from_layers_only_by_its_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
