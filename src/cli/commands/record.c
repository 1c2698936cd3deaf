#include "base/clock.h"
#include "cli/cli.h"
#include "cli/record_end.h"
#include "cli/record_start.h"
#include "format/launch.h"
#include "launch/child.h"
#include "launch/drafts.h"
#include "launch/output_name.h"
#include "launch/unpool.h"
#include "launch/watch.h"

static void tick(void *argument) {
    struct sealing *sealing = argument;
    watch_tick(sealing->watch);
    drafts_tick(sealing);
}

/* Returns the exit code. */
static int record(struct words program, struct run_options options, struct watch *watch) {
    struct run run;
    struct sealing sealing = {
        .output = watch->output, .start_unix_ns = clock_read_ns(CLOCK_REALTIME), .run = &run, .watch = watch};
    struct error error;
    if (!run_begin(&run, options, &error))
        return cli_fail(&error);
    record_warn_before_start(program.items[0], options);
    if (options.unpool)
        unpool_environment(options.cupy != NULL);
    watch->run = &run;
    sealing.child = child_run_watched(program.items, run_prepare_child, &run, tick, &sealing);
    bool has_keeper = false;
    if (sealing.child.exec_errno)
        record_explain_exec_failure(program.items[0], sealing.child.exec_errno);
    else
        has_keeper = record_finish(&sealing, program);
    seal_free(&sealing);
    watch_free(watch);
    if (has_keeper)
        run_leave(&run);
    else
        run_end(&run);
    child_pass_on_interrupt(sealing.child);
    return child_exit_code(sealing.child);
}

static int run(const struct command *command, int count, char **arguments) {
    struct config config = {.request = TRACE_EVERYTHING};
    struct run_options options = {.request = &config.request};
    struct watch watch = {.output = "snap.bin"};
    const char *config_file = NULL;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "the snapshot (default: snap.bin); %r is the rank, %p the process and %h the host",
         &watch.output},
        {"max-entries", 0, "N", "allocations and frees that the timeline keeps (default: 250,000)",
         &options.max_entries},
        {"spool-dir", 0, "FOLDER",
         "where the recording is kept while the program runs (default: a local temporary folder)", &options.spool_dir},
        {"spool-size", 0, "SIZE", "the most room there for stacks and names (default: 512MiB)", &options.spool_size},
        {"backends", 0, "LIST", "record only these, of: " LAUNCH_ALL_BACKENDS, &options.backends},
        {"cpu-tensors", 0, NULL, "record PyTorch's CPU tensors even where it has a GPU", &options.cpu_tensors},
        {"no-tensor-facts", 0, NULL, "record no shapes, modules, roles or phases of PyTorch's tensors",
         &options.no_tensor_facts},
        {"no-kernels", 0, NULL, "record memory only, which costs the least", &options.no_kernels},
        {"no-holders", 0, NULL, "never stop a PyTorch job to find out who holds its tensors", &options.no_holders},
        {"no-driver-queries", 0, NULL, "ask the driver nothing inside its callbacks; for a job that hangs there",
         &options.no_driver_queries},
        {"rocprofiler", 0, NULL, "use ROCprofiler-SDK under PyTorch too; torch.profiler may then see no kernels",
         &options.rocprofiler},
        {"cupy", 0, NULL, "record the arrays inside CuPy's pools; this has not yet run on a GPU", &options.cupy},
        {"unpool", 0, NULL, "turn off the pools of JAX, TensorFlow, cudf.pandas and CuPy, to see their arrays",
         &options.unpool},
        {"config", 0, "FILE", "what to trace and when, in Kineto's format (default: $" CONFIG_VARIABLE ")",
         &config_file},
        {"dump-on-failure", 0, NULL, "also write a snapshot after the first failed allocation", &watch.on_failure},
        {"dump-above", 0, "SIZE", "also write a snapshot once a device's peak passes this", &watch.above},
        {"dump-every", 0, "TIME", "also write a snapshot this often, such as 10min", &watch.every},
        {0},
    };
    struct words program = cli_parse(command, flags, true, count, arguments);
    struct error error;
    if (!program.count)
        return cli_misuse(command, "which program?");
    if (!record_check_options(options, &error) || !watch_prepare(&watch, &error))
        return cli_misuse(command, "%s", error.text);
    if (!cli_read_config(config_file, CONFIG_STANDING, &config, &error))
        return cli_fail(&error);
    if (config.log_file[0])
        watch.log_file = config.log_file;
    else if (config.request.switches & TRACE_PICKLE)
        watch.log_file = CONFIG_USUAL_PICKLE("%p");
    cli_warn_if_named_as_packed(watch.output);
    /* A name that cannot be written is better found now than after a day's run. */
    if (!output_name_is_writable(watch.output, &error))
        return cli_fail(&error);
    if (watch.log_file && !output_name_is_writable(watch.log_file, &error))
        return cli_fail(&error);
    return record(program, options, &watch);
}

const struct command record_command = {
    .name = "record",
    .usage = "[-o snap.bin] [OPTIONS] [--] PROGRAM [ARGS...]",
    .summary = "Run a program, record its GPU memory, and say what filled it.",
    .details =
        "The program needs no change. The snapshot is written however it ends, and memprof exits as the program did.\n"
        "A process that outlives the program is still recorded, and its snapshot is written when it ends.\n"
        "When several processes use a device, each gets its own file: snap.rankN.bin, or snap.PID.bin.",
    .run = run,
    .examples = {{"To find out why a script runs out of memory", "memprof record python train.py --batch 16"},
                 {"To record a CUDA, HIP or OpenCL program (build it with -g for line numbers)",
                  "memprof record -o app.bin ./app"}},
};
