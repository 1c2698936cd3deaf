#include "bench/suite.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/say.h"
#include "base/text.h"
#include "base/units.h"
#include "bench/run.h"
#include "export/export.h"

/* The benchmarks that were left out for one reason. */
struct omission {
    const char *reason, *first_label;
    size_t count;
};

struct suite {
    struct bench_plan *plan;
    struct model_runner models;
    const char *no_models;   /* why the built-in models cannot run, or NULL */
    const char *no_baseline; /* why the latest benchmark with no recipe was left out, or NULL */
    struct buffer csv, table;
    VEC(struct omission) omissions;
    size_t rows, failures;
};

static void add_csv_row(struct buffer *csv, const struct benchmark *each, const struct bench_result *result) {
    const uint64_t figures[] = {result->range_ns, result->process_ns, result->peak_bytes, result->peak_reserved_bytes};
    const char *const texts[] = {result->trace, result->page, result->link, result->failure, result->note};
    csv_add_text(csv, each->name);
    buffer_format(csv, ",%llu,%llu,%llu", (unsigned long long)each->m, (unsigned long long)each->k,
                  (unsigned long long)each->n);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        buffer_text(csv, ",");
        if (figures[i])
            buffer_format(csv, "%llu", (unsigned long long)figures[i]);
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_text(csv, ",");
        csv_add_text(csv, texts[i] ? texts[i] : "");
    }
    buffer_text(csv, "\r\n");
}

static void add_table_row(struct buffer *table, const char *label, const struct bench_result *result) {
    buffer_format(table, "%11s %14s %11s  %s", result->range_ns ? units_duration((int64_t)result->range_ns).text : "-",
                  result->process_ns ? units_duration((int64_t)result->process_ns).text : "-",
                  result->peak_bytes ? units_bytes(result->peak_bytes).text : "-", label);
    if (result->failure)
        buffer_format(table, ": FAILED: %s", result->failure);
    else if (result->note)
        buffer_format(table, " (%s)", result->note);
    buffer_text(table, "\n");
}

static void add_omission(struct suite *suite, const char *label, const char *reason) {
    vec_each (omission, &suite->omissions) {
        if (text_is(omission->reason, reason)) {
            omission->count++;
            return;
        }
    }
    vec_push(&suite->omissions, (struct omission){.reason = reason, .first_label = label, .count = 1});
}

static void list_omissions(struct suite *suite) {
    vec_each (omission, &suite->omissions) {
        buffer_format(&suite->table, "Left out: %s", omission->first_label);
        if (omission->count > 1)
            buffer_format(&suite->table, " and %zu more", omission->count - 1);
        buffer_format(&suite->table, ": %s\n", omission->reason);
    }
}

static void open_models_if_needed(struct suite *suite, const char *python) {
    struct bench_plan *plan = suite->plan;
    vec_each (each, &plan->benchmarks) {
        if (each->command)
            continue;
        struct error error;
        if (!model_runner_open(&suite->models, python, plan->output_dir, &plan->arena, &error))
            suite->no_models = arena_format(&plan->arena, "%s", error.text);
        return;
    }
}

static struct bench_result result_of(struct suite *suite, const struct benchmark *each) {
    if (!each->command && suite->no_models)
        return (struct bench_result){.failure = suite->no_models};
    /* A shape's recipes follow its baseline, and starting PyTorch to hear the same again would take seconds. */
    if (each->model.recipe && suite->no_baseline)
        return (struct bench_result){.note = suite->no_baseline, .was_left_out = true};
    struct bench_result result = bench_run(each, &suite->models, suite->plan->output_dir, &suite->plan->arena);
    if (!each->model.recipe)
        suite->no_baseline = result.was_left_out ? result.note : NULL;
    return result;
}

/* False if it was interrupted. */
static bool run_one(struct suite *suite, size_t index) {
    struct bench_plan *plan = suite->plan;
    const struct benchmark *each = &plan->benchmarks.items[index];
    const char *label = arena_format(&plan->arena, "%s %llu x %llu x %llu", each->name, (unsigned long long)each->m,
                                     (unsigned long long)each->k, (unsigned long long)each->n);
    say("[%zu/%zu] %s", index + 1, plan->benchmarks.count, label);
    struct bench_result result = result_of(suite, each);
    if (result.was_left_out) {
        say("left out: %s", result.note);
        add_omission(suite, label, result.note);
        return true;
    }
    suite->rows++;
    if (result.failure)
        suite->failures++;
    add_csv_row(&suite->csv, each, &result);
    add_table_row(&suite->table, label, &result);
    return !result.was_interrupted;
}

bool suite_run(struct bench_plan *plan, const char *python, struct suite_result *result, struct error *error) {
    *result = (struct suite_result){.csv_path = arena_format(&plan->arena, "%s/results.csv", plan->output_dir)};
    if (!file_can_create(result->csv_path, error))
        return false;
    vec_each (remark, &plan->remarks)
        say("%s", *remark);
    struct suite suite = {.plan = plan};
    open_models_if_needed(&suite, python);
    buffer_text(&suite.csv,
                "name,m,k,n,range_median_ns,whole_process_ns,peak_bytes,peak_reserved_bytes,trace,page,link,"
                "error,note\r\n");
    buffer_format(&suite.table, "%11s %14s %11s  benchmark\n", "range", "whole process", "peak");
    bool saved = true, goes_on = true;
    for (size_t i = 0; goes_on && i < plan->benchmarks.count; i++) {
        goes_on = run_one(&suite, i);
        saved = file_save(result->csv_path, suite.csv.items, suite.csv.count, error);
    }
    list_omissions(&suite);
    result->table = arena_copy(&plan->arena, suite.table.items, suite.table.count);
    result->all_ran = suite.rows && !suite.failures;
    model_runner_close(&suite.models);
    vec_free(&suite.csv);
    vec_free(&suite.table);
    vec_free(&suite.omissions);
    return saved;
}
