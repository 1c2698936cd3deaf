#include "bench/suite.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/say.h"
#include "base/units.h"
#include "bench/run.h"
#include "export/export.h"

static void add_csv_row(struct buffer *csv, const struct benchmark *each, const struct bench_result *result) {
    const uint64_t figures[] = {result->range_ns, result->process_ns, result->peak_bytes, result->peak_reserved_bytes};
    const char *const texts[] = {result->trace, result->page, result->link, result->failure};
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
    buffer_text(table, "\n");
}

bool suite_run(struct bench_plan *plan, struct suite_result *suite, struct error *error) {
    struct arena *arena = &plan->arena;
    *suite =
        (struct suite_result){.csv_path = arena_format(arena, "%s/results.csv", plan->output_dir), .all_ran = true};
    if (!file_can_create(suite->csv_path, error))
        return false;
    struct buffer csv = {0}, table = {0};
    buffer_text(&csv,
                "name,m,k,n,range_median_ns,whole_process_ns,peak_bytes,peak_reserved_bytes,trace,page,link,error\r\n");
    buffer_format(&table, "%11s %14s %11s  benchmark\n", "range", "whole process", "peak");
    bool saved = true;
    for (size_t i = 0; i < plan->benchmarks.count; i++) {
        const struct benchmark *each = &plan->benchmarks.items[i];
        const char *label = arena_format(arena, "%s %llu x %llu x %llu", each->name, (unsigned long long)each->m,
                                         (unsigned long long)each->k, (unsigned long long)each->n);
        say("[%zu/%zu] %s", i + 1, plan->benchmarks.count, label);
        struct bench_result result = bench_run(each, plan->output_dir, arena);
        if (result.failure)
            suite->all_ran = false;
        add_csv_row(&csv, each, &result);
        add_table_row(&table, label, &result);
        saved = file_save(suite->csv_path, csv.items, csv.count, error);
        if (result.was_interrupted)
            break;
    }
    suite->table = arena_copy(arena, table.items, table.count);
    vec_free(&csv);
    vec_free(&table);
    return saved;
}
