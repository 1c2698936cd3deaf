#include "builder.h"

#include "analysis/compare/budget.h"
#include "analysis/compare/diff.h"
#include "analysis/compare/ranks.h"

/* The first stack holds `first_bytes`, and each of the others 10 MiB. */
static struct footprint footprint_with(const char *const stacks[3], uint64_t first_bytes, struct intern_table *store) {
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    for (size_t i = 0; i < 3; i++)
        build_plain(builder, i ? 10 * MIB : first_bytes, stacks[i]);
    build_finish(builder, NULL);
    struct footprint footprint = footprint_of(&builder->profile, &builder->sites, builder->device, store);
    build_end(builder);
    return footprint;
}

TEST(a_diff_follows_sites_through_an_edit_or_a_rebuild) {
    static const struct {
        const char *before[3], *after[3], *changed;
    } rows[] = {
        {{"a.c:1 f", "a.c:2 f", "a.c:9 g"}, {"a.c:5 f", "a.c:6 f", "a.c:19 g"}, "a.c:5 f"},
        {{"/old/a.c:1 f", "/old/a.c:2 f", "/old/a.c:9 g"}, {"/new/a.c:1 f", "/new/a.c:2 f", "/new/a.c:9 g"}, "a.c:1 f"},
        {{"app+0x10 f", "app+0x20 f", "app+0x90 g"}, {"app+0x18 f", "app+0x28 f", "app+0xa0 g"}, "f @0x18"},
        {{"a.c:1 f", "a.c:2 f", "a.c:9 g"}, {"app+0x18 f", "app+0x28 f", "app+0xa0 g"}, "f @0x18"},
        {{"a.c:1 f", "b.c:1 f", "c.c:1 f"}, {"a.c:7 f", "b.c:3 f", "c.c:1 f"}, "a.c:7 f"},
    };
    each_row (row, rows) {
        struct intern_table store = {0};
        struct footprint before = footprint_with(row->before, MIB, &store);
        struct diff diff = diff_of(before, footprint_with(row->after, 3 * MIB, &store), &store.arena);
        assert_row(row->after[0], diff.count == 3);
        assert_string_equal(diff.items[0].site, row->changed);
        assert_row(row->after[0], diff.items[0].before_bytes == MIB && diff.items[0].after_bytes == 3 * MIB);
        assert_row(row->after[0], change_bytes(&diff.items[1]) == 0);
        intern_free(&store);
    }
}

TEST(ranks_that_take_different_branches_are_compared_line_by_line) {
    struct intern_table store = {0};
    struct footprint one = footprint_with((const char *[]){"t.py:4 f", "t.py:1 f", "t.py:2 f"}, 5 * MIB, &store);
    struct footprint other = footprint_with((const char *[]){"t.py:3 f", "t.py:1 f", "t.py:2 f"}, 16 * MIB, &store);
    one.rank = 0;
    other.rank = 1;
    one.unix_time = other.unix_time = (struct pause){10, 20};
    struct diff diff = diff_of(one, other, &store.arena);
    assert_string_equal(diff.items[0].site, "t.py:3 f");
    assert_int_equal(change_bytes(&diff.items[0]), 16 * MIB);
    assert_string_equal(diff.items[1].site, "t.py:4 f");
    assert_true(change_bytes(&diff.items[1]) == -5 * (int64_t)MIB);
    intern_free(&store);
}

TEST(a_limit_is_measured_or_says_what_the_file_lacks) {
    static const struct {
        const char *name;
        struct limit limit;
        enum measure_outcome outcome;
        uint64_t bytes;
    } rows[] = {
        {"peak", {LIMIT_PEAK}, MEASURED, 9 * MIB},
        {"live", {LIMIT_LIVE}, MEASURED, MIB},
        {"range", {LIMIT_RANGE, .range = "late"}, MEASURED, 3 * MIB},
        {"no such range", {LIMIT_RANGE, .range = "other"}, LACKS_RANGE, 0},
        {"leaks with no steps", {LIMIT_LEAKED}, LACKS_STEPS, 0},
    };
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    build_plain(builder, MIB, "app.c:1 kept");
    build_free(builder, build_plain(builder, 8 * MIB, "app.c:2 early"), "");
    int64_t start_ns = builder->now_ns;
    build_free(builder, build_plain(builder, 2 * MIB, "app.c:3 late"), "");
    build_range(builder, "late", start_ns);
    const struct subject *subject = build_finish(builder, NULL);
    each_row (row, rows) {
        struct measurement measured = limit_measure(subject, &row->limit);
        assert_row(row->name, measured.outcome == row->outcome);
        assert_row(row->name, measured.bytes == row->bytes);
    }
    build_end(builder);
}

struct sketch {
    int64_t rank, start_s, end_s;
    uint32_t launcher_pid;
    const char *job;
    bool is_trace, has_no_gpu, is_larger, is_loader;
};

static struct process process_from(struct sketch sketch, size_t file) {
    return (struct process){.file = file,
                            .host = "node",
                            .job = sketch.job ? sketch.job : "",
                            .rank = sketch.rank,
                            .pid = sketch.is_trace ? 0 : 100 + (uint32_t)file,
                            .launcher_pid = sketch.launcher_pid,
                            .start_unix_ns = sketch.start_s * NS_PER_S,
                            .end_unix_ns = sketch.end_s * NS_PER_S,
                            .detail = sketch.is_trace ? 0 : 2,
                            .is_worker = sketch.is_loader,
                            .footprint = {.peak_bytes = sketch.is_larger ? GIB : MIB,
                                          .kind = sketch.has_no_gpu ? DEVICE_CPU : DEVICE_CUDA}};
}

static char mark_of(const struct process *process) {
    if (process->is_copy)
        return 'c';
    if (process->is_of_earlier_run)
        return 'e';
    return process->is_worker ? 'w' : '.';
}

/* In `marks`, c is a copy, e of an earlier run, w a worker, and a dot a process that counts. */
TEST(files_are_told_apart_as_ranks_workers_copies_and_earlier_runs) {
    static const struct {
        const char *name, *marks;
        struct sketch sketches[3];
    } rows[] = {
        {"one run", "...", {{0, 10, 20, 1}, {1, 10, 20, 2}, {2, 11, 21, 3}}},
        {"short ranks in turn", "...", {{0, 10, 11, 1}, {1, 12, 13, 2}, {2, 14, 15, 3}}},
        {"an exported trace", "..c", {{0, 10, 20, 1}, {1, 10, 20, 2}, {1, 10, 20, .is_trace = true}}},
        {"the trace of a rank with no recording",
         "...",
         {{0, 10, 20, 1}, {1, 10, 20, 2}, {2, 10, 20, .is_trace = true}}},
        {"a larger run, an hour before", "..e", {{0, 4000, 4010, 1}, {1, 4000, 4010, 2}, {2, 10, 20, 3}}},
        {"another job, just before", "..e", {{0, 30, 40, 1, "b"}, {1, 30, 40, 2, "b"}, {2, 10, 20, 3, "a"}}},
        {"the same rank, just before", "..e", {{0, 30, 40, 1}, {1, 30, 40, 2}, {1, 10, 20, 3}}},
        {"no rank, an hour before", "..e", {{0, 4000, 4010, 1}, {1, 4000, 4010, 2}, {-1, 10, 20, .is_trace = true}}},
        {"no ranks at all", "...", {{-1, 4000, 4010, 1}, {-1, 2000, 2010, 2}, {-1, 10, 20, 3}}},
        {"a loader's worker", ".w.", {{0, 10, 20, 1}, {0, 12, 18, 1, .has_no_gpu = true}, {1, 10, 20, 1}}},
        {"a wrapper around the rank", "w..", {{0, 10, 20, 1, .has_no_gpu = true}, {0, 12, 18, 1}, {1, 10, 20, 1}}},
        {"a process for each GPU", "w..", {{0, 10, 20, 1}, {0, 12, 18, 1, .is_larger = true}, {1, 10, 20, 2}}},
        {"a loader's worker on the GPU",
         ".w.",
         {{0, 10, 20, 1}, {0, 12, 18, 1, .is_larger = true, .is_loader = true}, {1, 10, 20, 2}}},
        {"a restart by torchrun", "e..", {{0, 10, 20, 1, "try 0"}, {0, 30, 40, 1, "try 1"}, {1, 30, 40, 1, "try 1"}}},
    };
    each_row (row, rows) {
        struct process items[3];
        char marks[4] = "";
        for (size_t i = 0; i < 3; i++)
            items[i] = process_from(row->sketches[i], i);
        ranks_sort_out(&(struct processes){items, 3});
        for (size_t i = 0; i < 3; i++)
            marks[i] = mark_of(&items[i]);
        assert_row(row->name, text_is(marks, row->marks));
    }
}

TEST(an_outlier_is_a_tenth_above_the_median_of_the_other_ranks) {
    static const struct {
        uint64_t peaks_mib[4];
        bool last_is_worker, stands_apart;
    } rows[] = {
        {{100, 100, 111, 100}, false, true},
        {{100, 100, 109, 100}, false, false},
        {{100, 100, 105, 1}, false, false},
        {{100, 100, 101, 900}, true, false},
    };
    each_row (row, rows) {
        struct process items[4];
        for (size_t i = 0; i < 4; i++)
            items[i] = (struct process){.rank = (int64_t)i, .footprint.peak_bytes = row->peaks_mib[i] * MIB};
        items[3].is_worker = row->last_is_worker;
        struct extremes extremes = ranks_compare(&(struct processes){items, 4});
        assert_int_equal(extremes.highest->rank, 2);
        assert_int_equal(extremes_stand_apart(extremes), row->stands_apart);
    }
}

TEST(processes_with_no_rank_are_compared_only_with_their_like) {
    static const struct {
        const char *commands[3];
        bool stands_apart;
    } rows[] = {
        {{"Engine::Worker_TP10", "Engine::Worker_TP1", "Engine::Worker_TP2"}, true},
        {{"ray::Trainer.step", "ray::Scorer.score", "ray::Scorer.score"}, false},
        {{"ray::Trainer.step", "ray::Trainer.step", "python serve.py"}, true},
        {{"python train.py", "", ""}, true},
    };
    each_row (row, rows) {
        struct process items[3];
        for (size_t i = 0; i < 3; i++) {
            items[i] = process_from((struct sketch){-1, 10, 20, 1, .is_larger = i == 0}, i);
            items[i].command = row->commands[i];
        }
        assert_row(row->commands[1],
                   extremes_stand_apart(ranks_compare(&(struct processes){items, 3})) == row->stands_apart);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diff_follows_sites_through_an_edit_or_a_rebuild),
        cmocka_unit_test(ranks_that_take_different_branches_are_compared_line_by_line),
        cmocka_unit_test(a_limit_is_measured_or_says_what_the_file_lacks),
        cmocka_unit_test(files_are_told_apart_as_ranks_workers_copies_and_earlier_runs),
        cmocka_unit_test(an_outlier_is_a_tenth_above_the_median_of_the_other_ranks),
        cmocka_unit_test(processes_with_no_rank_are_compared_only_with_their_like),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
