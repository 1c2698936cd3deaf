#include "builder.h"

#include "analysis/findings/findings.h"
#include "report/report.h"

static struct findings found_in(const struct subject *subject, enum finding_kind kind) {
    struct findings findings;
    findings_of_kind(subject, kind, &findings);
    return findings;
}

static const char *advice_for(struct builder *builder) {
    struct report report = report_of(&builder->profile, &builder->sites, &builder->arena);
    assert_true(report.items[0].findings.count > 0);
    return report.items[0].findings.items[0].advice;
}

/* A pool of 4 GiB has a 1 MiB block in its middle, beside 2 GiB that was taken straight from the driver. */
static struct builder *failing_run(enum pool_owner owner, uint64_t total_bytes, uint64_t free_bytes,
                                   uint64_t asked_bytes) {
    struct builder *builder = build_begin(owner);
    builder->device->total_bytes = total_bytes;
    build_plain(builder, 2 * GIB, "app.c:1 weights");
    build_pooled(builder, build_segment(builder, 4 * GIB) + 2 * GIB, MIB, "app.c:2 pin");
    build_failure(builder, asked_bytes, free_bytes, "app.c:3 grow");
    return builder;
}

TEST(an_out_of_memory_error_gets_the_verdict_that_its_figures_allow) {
    static const struct {
        const char *name;
        enum pool_owner owner;
        uint64_t total_bytes, free_bytes, asked_bytes;
        enum failure_verdict verdict;
        const char *site;
    } rows[] = {
        {"more than all the room", OWNER_NO_FRAMEWORK, 6 * GIB, 0, 5 * GIB, VERDICT_FULL, "app.c:3 grow"},
        {"fits the two holes together", OWNER_NO_FRAMEWORK, 6 * GIB, 0, 3 * GIB, VERDICT_FRAGMENTED, "app.c:2 pin"},
        {"others hold 10 GiB", OWNER_NO_FRAMEWORK, 16 * GIB, 0, 5 * GIB, VERDICT_OUTSIDE, "app.c:1 weights"},
        {"2 GiB bypasses PyTorch", OWNER_PYTORCH, 6 * GIB, 0, 5 * GIB, VERDICT_OUTSIDE, "app.c:1 weights"},
        {"the driver had room", OWNER_NO_FRAMEWORK, 16 * GIB, 10 * GIB, GIB, VERDICT_UNKNOWN, "app.c:1 weights"},
        {"no size is known", OWNER_NO_FRAMEWORK, 6 * GIB, 0, 0, VERDICT_UNKNOWN, "app.c:1 weights"},
    };
    each_row (row, rows) {
        struct builder *builder = failing_run(row->owner, row->total_bytes, row->free_bytes, row->asked_bytes);
        struct findings findings = findings_of(build_finish(builder, NULL));
        assert_row(row->name, findings.count && findings.items[0].kind == FINDING_OUT_OF_MEMORY);
        assert_row(row->name, findings.items[0].out_of_memory.verdict == row->verdict);
        assert_row(row->name, findings.items[0].out_of_memory.evidence.space.largest_hole_bytes == 2 * GIB);
        assert_string_equal(sites_label(&builder->sites, findings.items[0].site), row->site);
        build_end(builder);
    }
}

TEST(advice_names_pytorch_only_where_it_owns_the_pool) {
    for (enum pool_owner owner = 0; owner < POOL_OWNERS; owner++) {
        struct builder *holes = failing_run(owner, 6 * GIB, 0, 3 * GIB), *refills = build_begin(owner);
        for (int i = 0; i < 30; i++)
            build_segment_given_back(refills, 20 * MIB, "app.c:9 trim");
        build_finish(holes, NULL);
        build_finish(refills, NULL);
        assert_int_equal(strstr(advice_for(holes), "PYTORCH") != NULL, owner == OWNER_PYTORCH);
        assert_int_equal(strstr(advice_for(refills), "empty_cache") != NULL, owner == OWNER_PYTORCH);
        build_end(holes);
        build_end(refills);
    }
}

TEST(a_leak_is_growth_that_lasts_to_the_last_steps) {
    static const struct {
        const char *name;
        int steps, growing_steps;
        uint64_t kept_bytes;
        bool could_look, leaks;
    } rows[] = {
        {"every step keeps a block", 12, 12, MIB, true, true},
        {"a cache that fills and stops", 12, 5, MIB, true, false},
        {"nothing is kept", 12, 0, MIB, true, false},
        {"too little to matter", 12, 12, KIB, true, false},
        {"too few steps to tell", 4, 4, MIB, false, false},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        for (int step = 0; step < row->steps; step++) {
            int64_t start_ns = builder->now_ns;
            uint64_t scratch = build_plain(builder, 64 * MIB, "app.c:5 scratch");
            if (step < row->growing_steps)
                build_plain(builder, row->kept_bytes, "app.c:6 keep");
            build_free(builder, scratch, "");
            build_range(builder, "step", start_ns);
        }
        struct findings leaks;
        assert_row(row->name, findings_of_kind(build_finish(builder, NULL), FINDING_LEAK, &leaks) == row->could_look);
        assert_row(row->name, leaks.count == (row->leaks ? 1 : 0));
        if (row->leaks) {
            assert_string_equal(sites_label(&builder->sites, leaks.items[0].site), "app.c:6 keep");
            assert_int_equal(leaks.items[0].leak.rate_bytes, row->kept_bytes);
            assert_int_equal(leaks.items[0].bytes, (uint64_t)row->steps * row->kept_bytes);
        }
        build_end(builder);
    }
}

TEST(reserved_memory_is_a_finding_when_it_is_large_in_bytes_and_in_share) {
    static const struct {
        const char *name;
        uint64_t segment_bytes, used_bytes;
        bool is_found;
    } rows[] = {
        {"mostly idle", GIB, MIB, true},
        {"mostly idle, but small", 64 * MIB, MIB, false},
        {"large, but a small share", 16 * GIB, 15 * GIB, false},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_PYTORCH);
        build_pooled(builder, build_segment(builder, row->segment_bytes), row->used_bytes, "train.py:4 pin");
        struct findings findings = found_in(build_finish(builder, NULL), FINDING_RESERVED);
        assert_row(row->name, findings.count == (row->is_found ? 1 : 0));
        if (row->is_found) {
            assert_int_equal(findings.items[0].bytes, row->segment_bytes - row->used_bytes);
            assert_string_equal(sites_label(&builder->sites, findings.items[0].site), "train.py:4 pin");
        }
        build_end(builder);
    }
}

TEST(churn_needs_many_calls_and_a_share_of_the_time) {
    static const struct {
        const char *name;
        uint64_t calls, call_ns;
        bool is_found;
    } rows[] = {
        {"many slow calls", 200, 100000, true}, {"few", 20, 100000, false}, {"many fast ones", 200, 100, false}};
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
        for (uint64_t i = 0; i < row->calls; i++)
            build_free(builder, build_plain(builder, MIB, "app.c:7 loop"), "");
        const struct subject *subject = build_finish(builder, NULL);
        vec_each (holder, &builder->device->holders) {
            holder->driver_calls = holder->allocs;
            holder->driver_ns = holder->allocs * row->call_ns;
        }
        struct findings findings = found_in(subject, FINDING_CHURN);
        assert_row(row->name, findings.count == (row->is_found ? 1 : 0));
        assert_row(row->name, !row->is_found || findings.items[0].churn.times == row->calls);
        build_end(builder);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_out_of_memory_error_gets_the_verdict_that_its_figures_allow),
        cmocka_unit_test(advice_names_pytorch_only_where_it_owns_the_pool),
        cmocka_unit_test(a_leak_is_growth_that_lasts_to_the_last_steps),
        cmocka_unit_test(reserved_memory_is_a_finding_when_it_is_large_in_bytes_and_in_share),
        cmocka_unit_test(churn_needs_many_calls_and_a_share_of_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
