#include "base/file.h"
#include "cli/cli.h"
#include "export/export.h"
#include "launch/demand.h"
#include "launch/job.h"

/* `output` may be NULL. */
static bool write_window(struct demand *demand, const char *output, struct error *error) {
    bool wants_pickle = demand->request.switches & TRACE_PICKLE;
    char usual[64];
    snprintf(usual, sizeof usual, wants_pickle ? CONFIG_USUAL_PICKLE("%u") : "trace.%u.json", demand->spool.pid);
    if (!output)
        output = usual;
    output = cli_output_path(output, wants_pickle ? OUTPUT_BINARY : OUTPUT_TEXT);
    if (!file_can_create(output, error))
        return false;
    if (demand->request.switches & TRACE_STEPS)
        say("waiting for the window's steps: ranges named `step`, or else the steps of a PyTorch optimizer");
    struct profile profile;
    if (!demand_collect(demand, &profile, error))
        return false;
    profile_say_warnings(&profile);
    bool written = wants_pickle ? pickle_write(&profile, output, error) : chrome_write(&profile, NULL, output, error);
    if (written)
        say("wrote %s", output);
    profile_free(&profile);
    return written;
}

static int run(const struct command *command, int count, char **arguments) {
    const char *config_file = NULL, *output = NULL;
    const struct flag flags[] = {
        {"config", 0, "FILE", "what to trace and when, in Kineto's format (default: the next 500 ms)", &config_file},
        {"output", 'o', "FILE", "the trace to write (default: ACTIVITIES_LOG_FILE, or trace.PID.json)", &output},
        {0},
    };
    struct words pids = cli_parse(command, flags, false, count, arguments);
    if (pids.count != 1)
        return cli_misuse(command, "give one process id");
    if (config_file)
        config_file = cli_input_path(config_file);
    struct config config = {.request = TRACE_EVERYTHING};
    char path[PATH_MAX];
    struct error error;
    if (!cli_read_config(config_file, CONFIG_ON_DEMAND, &config, &error) ||
        !job_find_spool(pids.items[0], path, &error))
        return cli_fail(&error);
    if (!output && config.log_file[0])
        output = config.log_file;
    struct demand demand;
    if (!demand_send(&demand, path, config.request, &error))
        return cli_fail(&error);
    bool written = write_window(&demand, output, &error);
    demand_close(&demand);
    return written ? 0 : cli_fail(&error);
}

const struct command trace_command = {
    .name = "trace",
    .usage = "PID [--config FILE] [-o FILE]",
    .summary = "Capture a moment of a recorded job, as a trace for Perfetto.",
    .details = "The job must be running under `memprof record` or `memprof attach`. With this file as --config, it "
               "captures two steps, with PyTorch's operators:\n\n"
               "    ACTIVITIES_ITERATIONS=2\n"
               "    PROFILE_REPORT_INPUT_SHAPES=true",
    .run = run,
    .examples = {{"To capture the next 500 ms of process 4242", "memprof trace 4242 -o trace.json"}},
};
