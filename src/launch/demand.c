#include "launch/demand.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/import.h"
#include "launch/program.h"
#include "profile/cut.h"

/* The same default as Kineto's. */
#define USUAL_DURATION_NS (500 * NS_PER_MS)

static bool has_standing_window(const struct demand *demand) {
    return request_has_window(&demand->spool.windows[WINDOW_STANDING].request);
}

static bool claim_process(const struct demand *demand, struct error *error) {
    if (flock(demand->descriptor, LOCK_EX | LOCK_NB) != 0)
        return fail(error, "process %u is already being traced by another `memprof trace`", demand->spool.pid);
    if (demand->spool.is_paused && !demand->spool.launcher_pid && !has_standing_window(demand))
        return fail(error, "process %u is between memprof_stop and memprof_start, so it has no timeline",
                    demand->spool.pid);
    return true;
}

static void schedule(struct demand *demand) {
    struct trace_request *request = &demand->request;
    uint64_t now_ns = clock_now_ns();
    demand->serial = now_ns;
    if (!request->duration_ns)
        request->duration_ns = USUAL_DURATION_NS;
    /* Where a job's own request leaves its tracing off, it needs a poll to turn it on. */
    bool may_be_off = request_limits_activity(&demand->spool.windows[WINDOW_STANDING].request);
    uint64_t lead_ns = may_be_off && (request->switches & TRACE_ACTIVITY) ? 2 * TRACE_POLL_NS : 0;
    if (!(request->switches & TRACE_STEPS) && !request->start_ns)
        request->start_ns = now_ns + GREATER(request->warmup_ns, lead_ns);
}

static bool write_field(const struct demand *demand, size_t offset, const void *bytes, size_t size) {
    return pwrite(demand->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* The order matters: the job looks at the request once `attention_ns` is 0. */
static bool write_request(const struct demand *demand) {
    const uint64_t at_once = 0;
    if (!write_field(demand, offsetof(struct spool_header, demand), &demand->request, sizeof demand->request))
        return false;
    if (!write_field(demand, offsetof(struct spool_header, demand_serial), &demand->serial, sizeof demand->serial))
        return false;
    return write_field(demand, offsetof(struct spool_header, attention_ns), &at_once, sizeof at_once);
}

bool demand_send(struct demand *demand, const char *spool_path, struct trace_request request, struct error *error) {
    *demand = (struct demand){.request = request, .descriptor = open(spool_path, O_RDWR | O_CLOEXEC)};
    if (demand->descriptor < 0)
        return fail(error, "%s: %s", spool_path, strerror(errno));
    snprintf(demand->path, sizeof demand->path, "/proc/self/fd/%d", demand->descriptor);
    spools_peek(demand->path, &demand->spool);
    if (claim_process(demand, error)) {
        schedule(demand);
        if (write_request(demand))
            return true;
        error_set(error, "%s: %s", spool_path, strerror(errno));
    }
    demand_close(demand);
    return false;
}

/* Returns the window as it stands once it is over, or once the job has ended. */
static struct spool_window wait_for_window(struct demand *demand) {
    while (true) {
        clock_sleep_ns(20 * NS_PER_MS);
        bool still_runs = program_still_runs(demand->spool.pid);
        spools_peek(demand->path, &demand->spool);
        struct spool_window window = demand->spool.windows[WINDOW_ON_DEMAND];
        /* A job that has made no call since has not seen the demand. */
        if (window.serial != demand->serial)
            window = (struct spool_window){.request = demand->request};
        if (!still_runs || spools_window_is_over(&demand->spool, &window))
            return window;
    }
}

static void warn_of_gaps(struct profile *profile, int64_t start_ns) {
    if (profile->dropped_entries && profile->history_start_ns > start_ns)
        profile_warn(profile,
                     "The window has more allocations than the job's ring holds, so it lacks those of its first %s.",
                     units_duration(profile->history_start_ns - start_ns).text);
    if (profile->end_ns < start_ns)
        profile_warn(profile, "The job did nothing on a device during the window.");
}

bool demand_collect(struct demand *demand, struct profile *profile, struct error *error) {
    struct spool_window window = wait_for_window(demand);
    /* An idle job never opens the window, but its time passes all the same. */
    if (!window.opened_ns && window.request.start_ns && window.request.start_ns < clock_now_ns()) {
        window.opened_ns = window.request.start_ns - demand->spool.origin_ns;
        window.closes_ns = window.opened_ns + window.request.duration_ns;
    }
    if (!window.opened_ns)
        return fail(error, "process %u ended before the window began", demand->spool.pid);
    if (!import_file(demand->path, profile, error))
        return false;
    uint64_t start_ns = demand->spool.start_ns;
    struct pause times = {.start_ns = (int64_t)(window.opened_ns - start_ns),
                          .end_ns = window.closes_ns ? (int64_t)(window.closes_ns - start_ns) : INT64_MAX};
    profile->ending = 0; /* the process's own comes after the window */
    profile->has_window = true;
    warn_of_gaps(profile, times.start_ns);
    import_narrow(profile, &demand->request, times);
    if (demand->request.switches & TRACE_PICKLE)
        profile_cut_history(profile, times.start_ns, times.end_ns);
    return true;
}

void demand_close(struct demand *demand) {
    close(demand->descriptor);
}
