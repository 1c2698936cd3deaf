#include <sys/wait.h>
#include <unistd.h>

#include "analysis/usage/peak.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "export/export.h"
#include "format/launch.h"
#include "import/import.h"
#include "launch/child.h"
#include "launch/output_name.h"
#include "launch/program.h"
#include "launch/run.h"
#include "launch/watch.h"
#include "report/summary.h"

enum { SUMMARY_SITES = 5 };

struct recording {
    const char *output;
    struct run run;
    struct watch watch;
    struct child_result child;
    struct found_spools spools;
    const char *fullest_path;
    uint64_t fullest_bytes, start_unix_ns;
};

static void note_ending(struct recording *recording, const struct found_spool *spool, struct profile *profile) {
    int status = recording->child.status;
    struct arena *arena = &recording->run.arena;
    if (spool->pid == (uint32_t)recording->child.pid && WIFSIGNALED(status))
        profile->ending = profile_add_text(
            profile, arena_format(arena, "was ended by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status))));
    else if (spool->pid == (uint32_t)recording->child.pid && status)
        profile->ending = profile_add_text(profile, arena_format(arena, "exited with status %d", WEXITSTATUS(status)));
    else if (program_still_runs(spool->pid))
        profile->ending = profile_add_text(profile, "was still running when the recording ended");
}

static void report(struct recording *recording, const struct profile *profile, const char *path) {
    const struct device *device = device_to_show(profile);
    if (!recording->fullest_path || (device && device->figures.peak_bytes > recording->fullest_bytes)) {
        recording->fullest_path = path;
        recording->fullest_bytes = device ? device->figures.peak_bytes : 0;
    }
    if (recording->spools.count > 1 && !(device && device->figures.failures)) {
        say("%s: %s", path, device ? peak_headline(profile, device, &recording->run.arena) : "no memory was allocated");
        profile_say_warnings(profile);
        return;
    }
    struct sites sites;
    sites_build(&sites, profile, NULL);
    say("wrote %s%s%s\n", path, profile->ending ? "; the program " : "", profile_text(profile, profile->ending));
    summary_print(stderr, profile, &sites, (struct summary_options){.site_count = SUMMARY_SITES, .is_brief = true});
    sites_free(&sites);
}

static bool save(struct recording *recording, const struct found_spool *spool, struct profile *profile,
                 struct error *error) {
    struct arena *arena = &recording->run.arena;
    note_ending(recording, spool, profile);
    watch_write_trace(&recording->watch, &recording->spools, spool, profile, arena);
    const char *wanted = output_name(recording->output, &recording->spools, spool, arena);
    struct claim claim = output_name_claim(wanted, recording->start_unix_ns, spool->pid, arena);
    bool written = snapshot_write(profile, claim.path, error);
    output_name_release(claim);
    if (!written)
        return false;
    unlink(spool->path);
    if (claim.path != wanted)
        say("%s was written by something else while this program ran, and is kept", wanted);
    report(recording, profile, claim.path);
    return true;
}

static void seal(struct recording *recording, const struct found_spool *spool) {
    struct profile profile;
    struct error error;
    bool imported = import_file(spool->path, &profile, &error);
    if (!imported || !save(recording, spool, &profile, &error)) {
        say("%s", error.text);
        say("the recording is kept. Save it with: memprof export %s --format snapshot -o FILE",
            words_quoted(spool->path, &recording->run.arena));
    }
    if (imported)
        profile_free(&profile);
}

static void explain_nothing(const char *program, const char *output) {
    say("nothing was recorded, so %s was %s. Likely reasons:", output,
        access(output, F_OK) == 0 ? "left as it was" : "not written");
    const char *obstacle = program_obstacle(program);
    if (obstacle)
        fprintf(stderr, "  - %s %s\n", program, obstacle);
    fputs("  - The program ended before it allocated any device memory, or found no device.\n"
          "  - The work ran elsewhere: in a container, over ssh, or in a server that was already running.\n"
          "    Put `memprof record` directly in front of the program that uses the device.\n"
          "  - A script in between cleared the environment (env -i, sudo).\n"
          "  - This memprof cannot record the program's runtime here. `memprof doctor` checks that.\n",
          stderr);
}

static void seal_all(struct recording *recording, const char *program) {
    recording->spools = run_used_spools(&recording->run, true, &recording->run.arena);
    vec_each (spool, &recording->spools)
        seal(recording, spool);
    if (recording->fullest_path)
        fprintf(stderr, "Next: memprof render %s -o mem.html\n",
                words_quoted(recording->fullest_path, &recording->run.arena));
    if (!recording->spools.count)
        explain_nothing(program, recording->output);
    vec_free(&recording->spools);
}

static bool check_options(struct run_options options, struct error *error) {
    uint64_t number;
    if (options.max_entries &&
        (!units_parse_count(options.max_entries, &number) || !number || number > LAUNCH_MOST_ENTRIES))
        return fail(error, "--max-entries takes a whole number from 1 to %s, not `%s`",
                    units_count(LAUNCH_MOST_ENTRIES).text, options.max_entries);
    if (options.spool_size && (!units_parse_bytes(options.spool_size, &number) || number < MIB || number > 16 * GIB))
        return fail(error, "--spool-size takes a size from 1MiB to 16GiB, not `%s`", options.spool_size);
    for (const char *at = options.backends; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(at, ","), at);
        if (!launch_backend_chosen(LAUNCH_ALL_BACKENDS ", none", name) || !name[0])
            return fail(error,
                        "--backends takes `none`, or a list such as cuda,torch from: " LAUNCH_ALL_BACKENDS "; not `%s`",
                        name);
        if (!text_is(name, "none") && !launch_backend_chosen(MEMPROF_BACKENDS, name))
            return fail(error, "this memprof was built without its %s back end; see `memprof doctor`", name);
    }
    return true;
}

/* Better now than after a day's run. */
static bool can_write(const char *pattern, struct error *error) {
    struct arena arena = {0};
    bool created = file_can_create(output_name_to_try(pattern, &arena), error);
    arena_free(&arena);
    return created;
}

static void warn_before_start(const char *program, struct run_options options) {
    run_mention_leftovers(options.spool_dir);
    const char *other_tool = getenv("CUDA_INJECTION64_PATH"), *obstacle = program_obstacle(program);
    if (other_tool && !strstr(other_tool, "libmemprof") && launch_backend_chosen(options.backends, "cuda"))
        say("warning: CUDA will not be recorded: CUDA_INJECTION64_PATH already names %s, and the driver loads one "
            "tool. Unset it.",
            other_tool);
    /* It may still start others that can be recorded. */
    if (obstacle)
        say("warning: %s %s", program, obstacle);
}

static int run(const struct command *command, int count, char **arguments) {
    struct recording recording = {.output = "snap.bin", .start_unix_ns = clock_read_ns(CLOCK_REALTIME)};
    struct config config = {TRACE_EVERYTHING};
    struct run_options options = {.request = &config.request};
    struct watch *watch = &recording.watch;
    const char *config_file = NULL;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "the snapshot (default: snap.bin); %r is the rank, %p the process and %h the host",
         &recording.output},
        {"max-entries", 0, "N", "allocations and frees that the timeline keeps (default: 250,000)",
         &options.max_entries},
        {"spool-dir", 0, "FOLDER", "where the running state is kept (default: a local temporary folder)",
         &options.spool_dir},
        {"spool-size", 0, "SIZE", "the room there for stacks and names (default: 512MiB)", &options.spool_size},
        {"backends", 0, "LIST", "record only these, of: " LAUNCH_ALL_BACKENDS, &options.backends},
        {"cpu-tensors", 0, NULL, "record PyTorch's CPU tensors even where it has a GPU", &options.cpu_tensors},
        {"no-kernels", 0, NULL, "record memory only, which costs the least", &options.no_kernels},
        {"no-driver-queries", 0, NULL, "ask the driver nothing inside its callbacks; for a job that hangs there",
         &options.no_driver_queries},
        {"rocprofiler", 0, NULL, "use ROCprofiler-SDK under PyTorch too; torch.profiler may then see no kernels",
         &options.rocprofiler},
        {"config", 0, "FILE", "what to trace and when, in Kineto's format (default: $" CONFIG_VARIABLE ")",
         &config_file},
        {"dump-on-failure", 0, NULL, "also write a snapshot after the first failed allocation", &watch->on_failure},
        {"dump-above", 0, "SIZE", "also write one once a device's peak passes this", &watch->above},
        {"dump-every", 0, "TIME", "also write one this often, such as 10min", &watch->every},
        {0},
    };
    struct words program = cli_parse(command, flags, true, count, arguments);
    struct error error;
    if (!program.count)
        return cli_misuse(command, "which program?");
    if (!check_options(options, &error) || !watch_prepare(watch, &error))
        return cli_misuse(command, "%s", error.text);
    if (!cli_read_config(config_file, &config, &error) || !can_write(recording.output, &error) ||
        (config.log_file[0] && !can_write(config.log_file, &error)) || !run_begin(&recording.run, options, &error))
        return cli_fail(&error);
    warn_before_start(program.items[0], options);
    watch->run = &recording.run;
    watch->output = recording.output;
    watch->log_file = config.log_file[0] ? config.log_file : NULL;
    recording.child = child_run_watched(program.items, run_prepare_child, &recording.run,
                                        watch_is_needed(watch) ? watch_tick : NULL, watch);
    if (recording.child.exec_errno)
        say("cannot run %s: %s%s", program.items[0], strerror(recording.child.exec_errno),
            !strchr(program.items[0], '/') && access(program.items[0], X_OK) == 0
                ? "; for the one in this folder, put ./ before its name"
                : "");
    else
        seal_all(&recording, program.items[0]);
    map_free(&watch->done);
    run_end(&recording.run);
    return child_exit_code(recording.child);
}

const struct command record_command = {
    "record", "[-o snap.bin] [OPTIONS] [--] PROGRAM [ARGS...]",
    "Run a program, and record its device memory and kernels.",
    "The snapshot is written however the program ends, and memprof exits as the program did.\n"
    "When several processes use a device, each gets its own file: snap.rankN.bin, or snap.PID.bin.",
    run};
