#include "analysis/usage/peak.h"
#include "cli/cli.h"
#include "cli/inputs.h"
#include "export/export.h"
#include "launch/job.h"
#include "report/sentences.h"

static int run(const struct command *command, int count, char **arguments) {
    const char *output = NULL;
    const struct flag flags[] = {{"output", 'o', "FILE", "the snapshot to write (default: dump.PID.bin)", &output},
                                 {0}};
    struct words pids = cli_parse(command, flags, false, count, arguments);
    if (pids.count != 1)
        return cli_misuse(command, "give one process id");
    if (output)
        output = cli_output_path(output, OUTPUT_BINARY);
    char path[PATH_MAX];
    struct error error;
    struct loaded loaded = {0};
    if (!job_find_spool(pids.items[0], path, &error))
        return cli_fail(&error);
    const char *paths[] = {path};
    if (!load_run(&loaded, &(struct words){.items = paths, .count = 1}, &error))
        return cli_fail(&error);
    struct profile *profile = &loaded.profile;
    const struct device *device = device_to_show(profile);
    profile->ending = profile_add_text(profile, "was still running");
    if (!output)
        output = arena_format(&loaded.arena, "dump.%u.bin", profile->pid);
    bool written = snapshot_write(profile, output, &error);
    if (written && device)
        say("wrote %s. %s", output, peak_headline(profile, device, &loaded.arena));
    else if (written)
        say("wrote %s", output);
    loaded_free(&loaded);
    return written ? 0 : cli_fail(&error);
}

const struct command dump_command = {"dump", "PID [-o FILE]", "Write a snapshot of a job that goes on running.", NULL,
                                     run};
