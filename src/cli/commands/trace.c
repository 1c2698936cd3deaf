#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/cli.h"
#include "export/export.h"
#include "import/import.h"
#include "launch/job.h"
#include "launch/program.h"
#include "launch/run.h"

/* Kineto's. */
#define USUAL_DURATION_NS (500 * NS_PER_MS)

struct demand {
    struct trace_request request;
    uint64_t serial;
    int descriptor; /* keeps the spool, should the job end and its launcher delete it */
    char path[32];  /* of the descriptor */
    struct found_spool spool;
};

static bool put_word(const struct demand *demand, size_t offset, uint64_t word) {
    return pwrite(demand->descriptor, &word, sizeof word, (off_t)offset) == sizeof word;
}

static bool send_demand(struct demand *demand, const char *path, struct error *error) {
    struct trace_request *request = &demand->request;
    demand->descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (demand->descriptor < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    snprintf(demand->path, sizeof demand->path, "/proc/self/fd/%d", demand->descriptor);
    run_peek(demand->path, &demand->spool);
    if (flock(demand->descriptor, LOCK_EX | LOCK_NB) != 0)
        return fail(error, "process %u is already being traced by another `memprof trace`", demand->spool.pid);
    if (demand->spool.is_paused && !demand->spool.launcher_pid &&
        !request_has_window(&demand->spool.windows[WINDOW_STANDING].request))
        return fail(error, "process %u is between memprof_stop and memprof_start, so it has no timeline",
                    demand->spool.pid);
    demand->serial = clock_now_ns();
    request->duration_ns = request->duration_ns ? request->duration_ns : USUAL_DURATION_NS;
    /* Outside its own window a job's tracing is off, and it needs a poll to turn it on. */
    uint64_t lead_ns = request_has_window(&demand->spool.windows[WINDOW_STANDING].request) ? 2 * TRACE_POLL_NS : 0;
    if (!(request->switches & TRACE_STEPS) && !request->start_ns)
        request->start_ns = demand->serial + GREATER(request->warmup_ns, lead_ns);
    return (pwrite(demand->descriptor, request, sizeof *request, offsetof(struct spool_header, demand)) ==
                sizeof *request &&
            put_word(demand, offsetof(struct spool_header, demand_serial), demand->serial) &&
            put_word(demand, offsetof(struct spool_header, attention_ns), 0)) ||
           fail(error, "%s: %s", path, strerror(errno));
}

/* False if the job ended before the window began. */
static bool await_window(struct demand *demand, struct pause *times) {
    struct spool_window window;
    for (bool runs = true, is_over = false; runs && !is_over;) {
        clock_sleep_ns(20 * NS_PER_MS);
        runs = program_still_runs(demand->spool.pid);
        run_peek(demand->path, &demand->spool);
        window = demand->spool.windows[WINDOW_ON_DEMAND];
        /* A job that has made no call since has not seen the demand. */
        if (window.serial != demand->serial)
            window = (struct spool_window){.request = demand->request};
        is_over = run_window_is_over(&demand->spool, &window);
    }
    if (!window.opened_ns && window.request.start_ns && window.request.start_ns < clock_now_ns()) {
        window.opened_ns = window.request.start_ns - demand->spool.origin_ns;
        window.closes_ns = window.opened_ns + window.request.duration_ns;
    }
    *times = (struct pause){(int64_t)window.opened_ns, window.closes_ns ? (int64_t)window.closes_ns : INT64_MAX};
    return window.opened_ns;
}

static bool write_window(const struct demand *demand, struct pause window, const char *output, struct error *error) {
    struct profile profile;
    if (!import_file(demand->path, &profile, error))
        return false;
    if (profile.dropped_entries && profile.history_start_ns > window.start_ns)
        profile_warn(&profile,
                     "The window has more allocations than the job's ring holds, so it lacks those of its first %s.",
                     units_duration(profile.history_start_ns - window.start_ns).text);
    if (profile.end_ns < window.start_ns)
        profile_warn(&profile, "The job did nothing on a device during the window.");
    import_narrow(&profile, &demand->request, window);
    profile_say_warnings(&profile);
    bool written = chrome_write(&profile, NULL, output, error);
    if (written)
        say("wrote %s", output);
    profile_free(&profile);
    return written;
}

static bool capture(struct demand *demand, const char *path, const char *output, struct error *error) {
    struct pause window;
    char usual[32];
    if (!send_demand(demand, path, error))
        return false;
    snprintf(usual, sizeof usual, "trace.%u.json", demand->spool.pid);
    output = output ? output : usual;
    if (!file_can_create(output, error))
        return false;
    if (demand->request.switches & TRACE_STEPS)
        say("waiting for the window's steps: ranges named `step`, or else the steps of a PyTorch optimizer");
    if (!await_window(demand, &window))
        return fail(error, "process %u ended before the window began", demand->spool.pid);
    return write_window(demand, window, output, error);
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
    struct config config = {TRACE_EVERYTHING};
    char path[PATH_MAX];
    struct error error;
    if (!cli_read_config(config_file, &config, &error) || !job_find_spool(pids.items[0], path, &error))
        return cli_fail(&error);
    struct demand demand = {config.request};
    bool captured = capture(&demand, path, output || !config.log_file[0] ? output : config.log_file, &error);
    if (demand.descriptor >= 0)
        close(demand.descriptor);
    return captured ? 0 : cli_fail(&error);
}

const struct command trace_command = {
    "trace", "PID [--config FILE] [-o FILE]", "Capture a window of a running job, as a trace for Perfetto.",
    "The job must run under memprof record. This file takes two steps, with PyTorch's operators:\n\n"
    "    ACTIVITIES_ITERATIONS=2\n"
    "    PROFILE_REPORT_INPUT_SHAPES=true",
    run};
