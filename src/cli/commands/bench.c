#include "bench/suite.h"
#include "cli/cli.h"

static int run_all(struct bench_plan *plan, const char *python) {
    struct suite_result suite;
    struct error error;
    bool saved = suite_run(plan, python, &suite, &error);
    if (suite.table)
        fputs(suite.table, stdout);
    if (!saved)
        return cli_fail(&error);
    say("wrote %s", suite.csv_path);
    return suite.all_ran ? 0 : EXIT_CHECK_FAILED;
}

static int run(const struct command *command, int count, char **arguments) {
    const char *python = NULL;
    const struct flag flags[] = {
        {"python", 0, "PROGRAM",
         "the Python for benchmarks with no command (default: python3 or python, whichever has PyTorch)", &python},
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    if (files.count != 1)
        return cli_misuse(command, "give one YAML file");
    struct bench_plan plan = {0};
    struct error error;
    int status =
        bench_plan_read(&plan, cli_input_path(files.items[0]), &error) ? run_all(&plan, python) : cli_fail(&error);
    bench_plan_free(&plan);
    return status;
}

const struct command bench_command = {
    .name = "bench",
    .usage = "CONFIG.yml",
    .summary = "Time and profile a list of benchmarks.",
    .details = "Each is timed by its range named benchmark, or else as a whole process. A file looks like this:\n\n"
               "    output_dir: results\n"
               "    model_params:\n"
               "      - name: matmul\n"
               "        command: ./matmul {m} {k} {n} {warmup} {repeats}\n"
               "        matrix_shapes: [[256, 256, 256]]\n"
               "        enable_profiler: true\n"
               "        enable_memory_profiler: true\n\n"
               "With no command, it times a built-in PyTorch model, as torchao's microbenchmark files describe one.\n"
               "It exits with 1 if any of them failed; the others still run.",
    .run = run,
    .examples = {{"To run those that a file lists, and write their results", "memprof bench benchmarks.yml"}},
};
