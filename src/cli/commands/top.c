#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "analysis/usage/peak.h"
#include "base/clock.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/inputs.h"
#include "launch/job.h"
#include "launch/program.h"
#include "report/bar.h"

enum { SHOWN_SITES = 10 };

static void print_screen(struct loaded *loaded) {
    const struct profile *profile = &loaded->profile;
    struct terminal terminal = terminal_of(stdout);
    terminal_print(&terminal, "Process %u, after %s: %s\n\n", profile->pid, units_duration(profile->end_ns).text,
                   profile_text(profile, profile->command));
    vec_each (device, &profile->devices) {
        const struct figures *figures = &device->figures;
        if (!device_has_memory(device))
            continue;
        terminal_styled(&terminal, STYLE_STRONG, "%s: %s live, %s reserved, peak %s\n",
                        device_label(device->kind, device->index).text, units_bytes(figures->live_bytes).text,
                        units_bytes(figures->reserved_bytes).text, units_bytes(figures->peak_bytes).text);
        bar_print_memory(&terminal, &(struct memory_bar){.used_bytes = figures->live_bytes,
                                                         .reserved_bytes = figures->reserved_bytes,
                                                         .capacity_bytes = device->total_bytes});
        struct shares sites = end_by_site(device, &loaded->sites, &loaded->arena);
        for (size_t i = 0; i < sites.count && i < SHOWN_SITES; i++)
            terminal_print(&terminal, "%11s %4s  %s\n", units_bytes(sites.items[i].bytes).text,
                           units_percent(sites.items[i].bytes, figures->live_bytes).text,
                           sites_label(&loaded->sites, sites.items[i].id));
        terminal_print(&terminal, "\n");
    }
    fflush(stdout);
}

/* Prints a screen, and gives the id of the spool's process. */
static bool show(struct loaded *loaded, const char *path, bool clears_screen, uint32_t *pid, struct error *error) {
    if (!load_path(loaded, path, error))
        return false;
    *pid = loaded->profile.pid;
    if (clears_screen)
        fputs("\033[H\033[J", stdout);
    print_screen(loaded);
    loaded_free(loaded);
    return true;
}

static bool watch(struct loaded *loaded, const char *path, int64_t interval_ns, struct error *error) {
    uint32_t pid = 0;
    do {
        if (show(loaded, path, terminal_can_redraw(stdout), &pid, error))
            clock_sleep_ns(interval_ns);
        else if (!pid || (program_still_runs(pid) && access(path, F_OK) == 0))
            return false;
    } while (program_still_runs(pid) && access(path, F_OK) == 0);
    say(program_still_runs(pid) ? "the recording has ended" : "the process has ended");
    return true;
}

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    const char *interval = "2s", *once = NULL;
    const struct flag flags[] = {
        {"interval", 0, "TIME", "time between screens (default: 2s)", &interval},
        {"once", 0, NULL, "print one screen and stop", &once},
        SITE_FLAGS(&loaded),
        {0},
    };
    struct words pids = cli_parse(command, flags, false, count, arguments);
    int64_t interval_ns;
    if (pids.count != 1)
        return cli_misuse(command, "give one process id");
    if (!units_parse_duration(interval, &interval_ns) || interval_ns <= 0)
        return cli_misuse(command, "--interval takes a time such as 2s or 500ms, not `%s`", interval);
    char path[PATH_MAX];
    struct error error;
    if (!job_find_spool(pids.items[0], path, &error))
        return cli_fail(&error);
    uint32_t pid;
    bool is_shown = once ? show(&loaded, path, false, &pid, &error) : watch(&loaded, path, interval_ns, &error);
    return is_shown ? 0 : cli_fail(&error);
}

const struct command top_command = {
    .name = "top",
    .usage = "PID [--interval TIME] [--once]",
    .summary = "Watch a recorded job's memory as it runs.",
    .details = "The job must be running under `memprof record` or `memprof attach`.",
    .run = run,
    .examples = {{"To watch process 4242, until Ctrl-C", "memprof top 4242"}},
};
