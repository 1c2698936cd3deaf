#include "launch/watch.h"

#include "base/clock.h"
#include "base/say.h"
#include "base/units.h"
#include "export/export.h"
#include "import/import.h"
#include "launch/output_name.h"
#include "launch/program.h"
#include "profile/coverage.h"
#include "profile/cut.h"

/* What is done at most once for each process. */
enum task { TASK_FAILURE_DUMP, TASK_ABOVE_DUMP, TASK_TRACE, TASKS };

bool watch_prepare(struct watch *watch, struct error *error) {
    if (watch->above && !units_parse_bytes(watch->above, &watch->above_bytes))
        return fail(error, "--dump-above takes a size such as 20GiB, not `%s`", watch->above);
    if (watch->every && (!units_parse_duration(watch->every, &watch->every_ns) || watch->every_ns <= 0))
        return fail(error, "--dump-every takes a time such as 10min, not `%s`", watch->every);
    watch->due_ns = clock_now_ns() + (uint64_t)watch->every_ns;
    return true;
}

static uint64_t key_of(const struct found_spool *spool, enum task task) {
    return (uint64_t)spool->pid * TASKS + task;
}

static bool is_done(const struct watch *watch, const struct found_spool *spool, enum task task) {
    return map_get(&watch->done, key_of(spool, task)) != 0;
}

static void mark_done(struct watch *watch, const struct found_spool *spool, enum task task) {
    map_put(&watch->done, key_of(spool, task), 1);
}

/* The spool is read once more, since the caller's profile must stay whole. */
static bool write_pickle(const struct found_spool *spool, const char *path, struct error *error) {
    struct profile profile;
    if (!import_file(spool->path, &profile, error))
        return false;
    profile.ending = 0; /* the process's own comes after the window */
    const struct spool_window *window = &spool->windows[WINDOW_STANDING];
    profile_cut_history(&profile, (int64_t)window->opened_ns, (int64_t)window->closes_ns);
    bool written = pickle_write(&profile, path, error);
    profile_free(&profile);
    return written;
}

void watch_write_trace(struct watch *watch, const struct found_spools *all, const struct found_spool *spool,
                       const struct profile *profile, struct arena *arena) {
    if (!watch->log_file || is_done(watch, spool, TASK_TRACE))
        return;
    mark_done(watch, spool, TASK_TRACE);
    const char *path = output_name(watch->log_file, all, spool, arena);
    struct error error;
    bool wants_pickle = spool->windows[WINDOW_STANDING].request.switches & TRACE_PICKLE;
    if (wants_pickle ? write_pickle(spool, path, &error) : chrome_write(profile, NULL, path, &error))
        say("wrote %s", path);
    else
        say("%s", error.text);
}

/* False if the process has ended, since its spool is then sealed in the usual way, or if it cannot be read. */
static bool import_running(const struct found_spool *spool, struct profile *profile) {
    if (!program_still_runs(spool->outer_pid))
        return false;
    struct error error;
    if (!import_file(spool->path, profile, &error)) {
        say("%s", error.text);
        return false;
    }
    profile->ending = profile_add_text(profile, ENDING_OF_DUMP);
    return true;
}

static void dump(const struct watch *watch, const struct found_spool *spool, enum dump_kind kind, struct arena *arena) {
    struct profile profile;
    if (!import_running(spool, &profile))
        return;
    const char *path = output_name_of_dump(watch->output, *spool, kind, arena);
    struct error error;
    if (!snapshot_write(&profile, path, &error))
        say("%s", error.text);
    else if (kind != DUMP_LATEST)
        say("wrote %s", path);
    profile_free(&profile);
}

static void trace_if_due(struct watch *watch, const struct found_spools *all, const struct found_spool *spool,
                         struct arena *arena) {
    if (is_done(watch, spool, TASK_TRACE) || !spools_window_is_over(spool, &spool->windows[WINDOW_STANDING]))
        return;
    struct profile profile;
    if (!import_running(spool, &profile))
        return;
    watch_write_trace(watch, all, spool, &profile, arena);
    profile_free(&profile);
}

void watch_tick(struct watch *watch) {
    mailbox_collect(&watch->run->mailbox);
    strays_tick(&watch->strays, watch->run);
    if (!watch->on_failure && !watch->above && !watch->every && !watch->log_file)
        return;
    struct arena arena = {0};
    struct found_spools spools = spools_used(run_spools(watch->run, &arena));
    bool is_due = watch->every && clock_now_ns() >= watch->due_ns;
    vec_each (spool, &spools) {
        if (watch->on_failure && spool->has_failed && !is_done(watch, spool, TASK_FAILURE_DUMP)) {
            mark_done(watch, spool, TASK_FAILURE_DUMP);
            dump(watch, spool, DUMP_FAILURE, &arena);
        }
        if (watch->above && spool->peak_bytes > watch->above_bytes && !is_done(watch, spool, TASK_ABOVE_DUMP)) {
            mark_done(watch, spool, TASK_ABOVE_DUMP);
            dump(watch, spool, DUMP_ABOVE, &arena);
        }
        if (is_due)
            dump(watch, spool, DUMP_LATEST, &arena);
        if (watch->log_file)
            trace_if_due(watch, &spools, spool, &arena);
    }
    if (is_due)
        watch->due_ns = clock_now_ns() + (uint64_t)watch->every_ns;
    arena_free(&arena);
}

void watch_free(struct watch *watch) {
    map_free(&watch->done);
    strays_free(&watch->strays);
}
