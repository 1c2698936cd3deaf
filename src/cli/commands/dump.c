#include "analysis/usage/peak.h"
#include "cli/cli.h"
#include "cli/inputs.h"
#include "cli/walked.h"
#include "export/export.h"
#include "launch/job.h"
#include "launch/walk_request.h"
#include "profile/coverage.h"
#include "report/holders.h"
#include "report/sentences.h"

enum { SHOWN_HOLDERS = 5 };

static void print_holders(struct loaded *loaded, const struct device *device) {
    const struct walk *walk = walk_at(device, WALK_DUMP);
    if (!walk)
        return;
    struct keepers keepers = keepers_in(subject_of(&loaded->profile, &loaded->sites, device, &loaded->arena), walk);
    struct terminal terminal = terminal_of(stderr);
    terminal_print(&terminal, "\n");
    holders_print_walk(&terminal, &keepers, SHOWN_HOLDERS);
}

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
    enum walk_answer answer = walk_request(path);
    const char *paths[] = {path};
    if (!load_run(&loaded, &(struct words){.items = paths, .count = 1}, &error))
        return cli_fail(&error);
    struct profile *profile = &loaded.profile;
    walked_keep_if_answered(profile, answer);
    const struct device *device = device_to_show(profile);
    profile->ending = profile_add_text(profile, ENDING_OF_DUMP);
    if (!output)
        output = arena_format(&loaded.arena, "dump.%u.bin", profile->pid);
    bool written = snapshot_write(profile, output, &error);
    if (written && device)
        say("wrote %s. %s", output, peak_headline(profile, device, &loaded.arena));
    else if (written)
        say("wrote %s", output);
    if (written && device)
        print_holders(&loaded, device);
    if (written && answer == WALK_UNANSWERED)
        say("warning: " WALKED_NO_ANSWER);
    loaded_free(&loaded);
    return written ? 0 : cli_fail(&error);
}

const struct command dump_command = {
    .name = "dump",
    .usage = "PID [-o FILE]",
    .summary = "Write a snapshot of a recorded job, which goes on running.",
    .details = "The job must be running under `memprof record` or `memprof attach`.",
    .run = run,
    .examples = {{"To save what process 4242 has done so far, for `memprof stats`", "memprof dump 4242 -o now.bin"}},
};
