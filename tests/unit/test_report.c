#include "builder.h"

#include "advice/advice.h"
#include "report/capacity.h"
#include "report/summary.h"

/* The linker sends the report's calls of advice_of, which replays the history for each remedy, through this count. */
static size_t advice_calls;
__typeof__(advice_of) real_advice_of __asm__("__real_advice_of"), counted_advice_of __asm__("__wrap_advice_of");

struct advice counted_advice_of(const struct subject *subject, const struct findings *findings,
                                uint64_t capacity_bytes) {
    advice_calls++;
    return real_advice_of(subject, findings, capacity_bytes);
}

/* The caller frees it. */
static struct buffer summary_of(const struct report *report) {
    struct buffer text = {0};
    struct terminal terminal = {.stream = stdout, .held = &text};
    summary_print(&terminal, report, (struct summary_options){0});
    return text;
}

TEST(remedies_are_replayed_only_for_a_run_that_ended_at_a_failure) {
    static const struct {
        const char *name;
        bool fails, goes_on;
        size_t calls;
    } rows[] = {
        {"healthy", false, true, 0},
        {"got past its failure", true, true, 0},
        {"ended at its failure", true, false, 1},
    };
    each_row (row, rows) {
        struct builder *builder = build_begin(OWNER_PYTORCH);
        builder->device->total_bytes = 6 * GIB;
        uint64_t first = build_tensor(builder, 4 * GIB, FORWARD("model.py:1 forward"));
        if (row->fails)
            build_failure(builder, 3 * GIB, 2 * GIB, FORWARD("model.py:2 forward"));
        if (row->goes_on) {
            build_free(builder, first, BACKWARD);
            for (int step = 0; step < 20; step++)
                build_free(builder, build_pooled(builder, first, 3 * GIB, FORWARD("model.py:2 forward")), BACKWARD);
        }
        build_finish(builder, NULL);
        advice_calls = 0;
        struct report report = report_of(&builder->profile, &builder->sites, &builder->arena);
        struct buffer text = summary_of(&report);
        assert_row(row->name, advice_calls == row->calls);
        vec_free(&text);
        build_end(builder);
    }
}

TEST(the_bar_has_the_pages_capacity_where_only_a_failure_tells_it) {
    struct builder *builder = build_begin(OWNER_NO_FRAMEWORK);
    build_plain(builder, 3 * GIB, "app.c:1 weights");
    build_failure(builder, 4 * GIB, 3 * GIB, "app.c:2 grow");
    builder->device->failures.items[0].total_bytes = 6 * GIB;
    const struct subject *subject = build_finish(builder, NULL);
    struct report report = report_of(&builder->profile, &builder->sites, &builder->arena);
    struct buffer text = summary_of(&report);
    assert_int_equal(capacity_of(subject, &report.items[0].found, 0).total_bytes, 6 * GIB);
    assert_non_null(strstr(buffer_string(&text), "50% of the device's 6.00 GiB"));
    vec_free(&text);
    build_end(builder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(remedies_are_replayed_only_for_a_run_that_ended_at_a_failure),
        cmocka_unit_test(the_bar_has_the_pages_capacity_where_only_a_failure_tells_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
