#include <errno.h>
#include <unistd.h>

#include "analysis/usage/peak.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/written.h"
#include "format/launch.h"
#include "launch/child.h"
#include "launch/drafts.h"
#include "launch/keeper.h"
#include "launch/nothing.h"
#include "launch/output_name.h"
#include "launch/program.h"
#include "launch/run.h"
#include "launch/seal.h"
#include "launch/unpool.h"
#include "launch/watch.h"
#include "report/screenful.h"
#include "report/sentences.h"

enum { SURVIVORS_NAMED = 5, MOST_FILES_IN_COMMAND = 8 };

static void print_line(const struct profile *profile, const char *path, struct arena *arena) {
    const struct device *device = device_to_show(profile);
    say("%s: %s%s%s%s", path, device ? peak_headline(profile, device, arena) : "no memory was allocated",
        device && device->figures.failures ? "; ran out of memory" : "", profile->ending ? "; it " : "",
        profile_text(profile, profile->ending));
    profile_say_warnings(profile);
}

/* Where a command that compares the files would be too long to read, it is one that draws the fullest. */
static void print_next_step(const struct words *paths, const char *fullest_path, struct arena *arena) {
    const char *command = paths->count > 1 && paths->count <= MOST_FILES_IN_COMMAND
                              ? arena_format(arena, "memprof stats %s", words_joined(paths, arena))
                              : arena_format(arena, "memprof render %s -o mem.html", words_quoted(fullest_path, arena));
    struct terminal terminal = terminal_of(stderr);
    next_step_print(&terminal, (struct next_step){.command = command});
}

/* Each of many processes gets a line. A lone one, or the first that ran out of memory, gets the summary, which comes
 * last so that it stays on the screen. */
static void seal_and_print(struct sealing *sealing, struct arena *arena) {
    struct words paths = {0};
    struct profile summarized;
    const char *summarized_path = NULL, *fullest_path = NULL;
    uint64_t fullest_bytes = 0;
    vec_each (spool, &sealing->spools) {
        struct profile profile;
        const char *path = spool->is_due ? seal_spool(sealing, spool, &profile, arena) : NULL;
        if (!path)
            continue;
        vec_push(&paths, path);
        const struct device *device = device_to_show(&profile);
        uint64_t peak_bytes = device ? device->figures.peak_bytes : 0;
        if (!fullest_path || peak_bytes > fullest_bytes) {
            fullest_path = path;
            fullest_bytes = peak_bytes;
        }
        if (!summarized_path && (sealing->spools.count == 1 || (device && device->figures.failures))) {
            summarized = profile;
            summarized_path = path;
        } else {
            print_line(&profile, path, arena);
            profile_free(&profile);
        }
    }
    if (summarized_path) {
        written_summarize(&summarized, summarized_path);
        profile_free(&summarized);
    } else if (fullest_path) {
        print_next_step(&paths, fullest_path, arena);
    }
    vec_free(&paths);
}

static void explain_exec_failure(const char *program, int exec_errno) {
    bool is_in_this_folder = !strchr(program, '/') && access(program, X_OK) == 0;
    say("cannot run %s: %s%s", program, strerror(exec_errno),
        is_in_this_folder ? "; for the one in this folder, put ./ before its name" : "");
}

static bool check_backends(const char *list, struct error *error) {
    while (true) {
        size_t length = strcspn(list, ",");
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        if (!launch_backend_chosen(LAUNCH_ALL_BACKENDS ", none", name) || !name[0])
            return fail(error,
                        "--backends takes `none`, or a list such as cuda,torch from: " LAUNCH_ALL_BACKENDS "; not `%s`",
                        name);
        if (!text_is(name, "none") && !launch_backend_built(name))
            return fail(error, "this memprof was built without its %s back end; see `memprof doctor`", name);
        if (!list[length])
            return true;
        list += length + 1;
    }
}

static bool check_options(struct run_options options, struct error *error) {
    uint64_t number;
    if (options.max_entries &&
        (!units_parse_count(options.max_entries, &number) || !number || number > LAUNCH_MOST_ENTRIES))
        return fail(error, "--max-entries takes a whole number from 1 to %s, not `%s`",
                    units_count(LAUNCH_MOST_ENTRIES).text, options.max_entries);
    if (options.spool_size && (!units_parse_bytes(options.spool_size, &number) || number < MIB || number > 16 * GIB))
        return fail(error, "--spool-size takes a size from 1MiB to 16GiB, not `%s`", options.spool_size);
    if (options.backends)
        return check_backends(options.backends, error);
    return true;
}

static void warn_before_start(const char *program, struct run_options options) {
    spools_mention_leftovers(options.spool_dir);
    const char *other_tool = getenv("CUDA_INJECTION64_PATH");
    if (other_tool && !strstr(other_tool, "libmemprof") && launch_backend_chosen(options.backends, "cuda"))
        say("warning: CUDA will not be recorded: CUDA_INJECTION64_PATH already names %s, and the driver loads one "
            "tool. Unset it.",
            other_tool);
    /* This is only a warning, since the program may start others that can be recorded. */
    const char *obstacle = program_obstacle(program);
    if (obstacle)
        say("warning: %s %s", program, obstacle);
}

static void name_survivors(const struct sealing *sealing, const struct survivors *survivors, struct arena *arena) {
    struct map has_spool = {0};
    vec_each (spool, &sealing->spools) {
        if (spool->is_due)
            continue;
        map_put(&has_spool, spool->outer_pid, 1);
        struct process_status status = program_status(spool->outer_pid);
        const char *path = output_name(sealing->output, &sealing->spools, spool, arena);
        if (status.runs)
            say("process %u (%s) is still running and being recorded; %s will be written when it ends",
                spool->outer_pid, status.name, path);
        else
            say("process %u has just ended; %s will be written in a moment", spool->outer_pid, path);
    }
    size_t idle_count = 0;
    vec_each (pid, survivors) {
        if (map_get(&has_spool, *pid) || !program_still_runs(*pid))
            continue;
        idle_count++;
        if (idle_count <= SURVIVORS_NAMED)
            say("process %u (%s) is still running and being recorded; if it uses a device, its snapshot will be "
                "written when it ends",
                *pid, program_status(*pid).name);
    }
    if (idle_count > SURVIVORS_NAMED)
        say("so are %zu more", idle_count - SURVIVORS_NAMED);
    map_free(&has_spool);
}

/* Writes the snapshots that are due. Returns true if it has left the others, and the run, to a keeper. */
static bool finish(struct sealing *sealing, struct words program) {
    struct run *run = sealing->run;
    struct survivors survivors = survivors_find(run);
    /* When a container's first process ends, all the others are killed. */
    bool can_wait = getpid() != 1 && seal_can_write_later(sealing->output);
    size_t waited_for = seal_list_spools(sealing, can_wait, &run->arena);
    bool waits = can_wait && (waited_for || survivors.count);
    if (sealing->spools.count) {
        vec_each (warning, &run->mailbox.warnings)
            say("warning: %s", *warning);
        seal_and_print(sealing, &run->arena);
    } else if (waits) {
        nothing_explain_so_far(program, sealing->child, &run->mailbox);
    } else {
        nothing_explain(program, sealing->child, &run->mailbox, sealing->output);
    }

    if (waits)
        drafts_before_leaving(sealing);
    bool has_keeper = waits && keeper_start(sealing, &survivors);
    if (has_keeper)
        name_survivors(sealing, &survivors, &run->arena);
    else if (waits)
        say("cannot stay for the processes that still run: %s. Their spools are in %s.", strerror(errno), run->folder);
    else if (survivors.count)
        say("warning: what process %u (%s) does from now on is not recorded, since memprof cannot write %s later",
            survivors.items[0], program_status(survivors.items[0]).name, sealing->output);
    vec_free(&survivors);
    return has_keeper;
}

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
    warn_before_start(program.items[0], options);
    if (options.unpool)
        unpool_environment(options.cupy != NULL);
    watch->run = &run;
    sealing.child = child_run_watched(program.items, run_prepare_child, &run, tick, &sealing);
    bool has_keeper = false;
    if (sealing.child.exec_errno)
        explain_exec_failure(program.items[0], sealing.child.exec_errno);
    else
        has_keeper = finish(&sealing, program);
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
    if (!check_options(options, &error) || !watch_prepare(&watch, &error))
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
