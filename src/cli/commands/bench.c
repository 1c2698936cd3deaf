#include "base/units.h"
#include "bench/run.h"
#include "cli/cli.h"
#include "export/export.h"

static void add_row(struct buffer *csv, const struct benchmark *each, const struct bench_result *result) {
    const uint64_t figures[] = {result->range_ns, result->process_ns, result->peak_bytes, result->peak_reserved_bytes};
    const char *const texts[] = {result->trace, result->page, result->link, result->failure};
    csv_add_text(csv, each->name);
    buffer_format(csv, ",%llu,%llu,%llu", (unsigned long long)each->m, (unsigned long long)each->k,
                  (unsigned long long)each->n);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_format(csv, figures[i] ? ",%llu" : ",", (unsigned long long)figures[i]);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_text(csv, ",");
        csv_add_text(csv, texts[i] ? texts[i] : "");
    }
    buffer_text(csv, "\r\n");
}

static void add_line(struct buffer *table, const char *label, const struct bench_result *result) {
    buffer_format(table, "%11s %14s %11s  %s%s%s\n",
                  result->range_ns ? units_duration((int64_t)result->range_ns).text : "-",
                  result->process_ns ? units_duration((int64_t)result->process_ns).text : "-",
                  result->peak_bytes ? units_bytes(result->peak_bytes).text : "-", label,
                  result->failure ? ": FAILED: " : "", result->failure ? result->failure : "");
}

static int run_all(struct bench_plan *plan) {
    const char *path = arena_format(&plan->arena, "%s/results.csv", plan->output_dir);
    struct buffer csv = {0}, table = {0};
    struct error error;
    if (!file_can_create(path, &error))
        return cli_fail(&error);
    buffer_text(&csv,
                "name,m,k,n,range_median_ns,whole_process_ns,peak_bytes,peak_reserved_bytes,trace,page,link,error\r\n");
    bool all_ran = true, saved = true;
    vec_each (each, &plan->benchmarks) {
        const char *label = arena_format(&plan->arena, "%s %llu x %llu x %llu", each->name, (unsigned long long)each->m,
                                         (unsigned long long)each->k, (unsigned long long)each->n);
        say("[%zu/%zu] %s", (size_t)(each - plan->benchmarks.items) + 1, plan->benchmarks.count, label);
        struct bench_result result = bench_run(each, plan->output_dir, &plan->arena);
        all_ran &= !result.failure;
        add_row(&csv, each, &result);
        add_line(&table, label, &result);
        saved = file_save(path, csv.items, csv.count, &error);
        if (result.was_interrupted)
            break;
    }
    printf("%11s %14s %11s  benchmark\n%s", "range", "whole process", "peak", buffer_string(&table));
    if (saved)
        say("wrote %s", path);
    vec_free(&csv);
    vec_free(&table);
    return !saved ? cli_fail(&error) : all_ran ? 0 : EXIT_CHECK_FAILED;
}

static int run(const struct command *command, int count, char **arguments) {
    struct words files = cli_parse(command, (const struct flag[]){{0}}, false, count, arguments);
    if (files.count != 1)
        return cli_misuse(command, "give one YAML file");
    struct bench_plan plan = {0};
    struct error error;
    int status = bench_plan_read(&plan, files.items[0], &error) ? run_all(&plan) : cli_fail(&error);
    bench_plan_free(&plan);
    return status;
}

const struct command bench_command = {
    "bench", "CONFIG.yml", "Time and profile a list of benchmarks.",
    "Each is timed by its range named benchmark, or else as a whole process. For example:\n\n"
    "    output_dir: results\n"
    "    model_params:\n"
    "      - name: matmul\n"
    "        command: ./matmul {m} {k} {n} {warmup} {repeats}\n"
    "        matrix_shapes: [[256, 256, 256]]\n"
    "        enable_profiler: true\n"
    "        enable_memory_profiler: true\n\n"
    "It exits with 1 if any of them failed; the others still run.",
    run};
