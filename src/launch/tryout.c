#include "launch/tryout.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "import/import.h"
#include "launch/nothing.h"
#include "launch/seal.h"
#include "launch/survivors.h"
#include "profile/coverage.h"

/* A few steps of the largest models fit in a ring of this size, and it takes room only as it fills. */
#define TRYOUT_ENTRIES "2000000"
/* How long a program has to end after SIGTERM. */
#define PATIENCE_NS (5 * NS_PER_S)

struct watcher {
    const struct tryout *tryout;
    struct run run;
    uint64_t next_look_ns, seen_boundaries;
    uint64_t stopped_ns; /* 0 until the program has shown enough */
    struct profile *profile;
};

static void prepare(const void *run) {
    run_prepare_child(run);
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

static void signal_all(const struct run *run, int signal_number) {
    struct survivors processes = {0};
    survivors_update(&processes, run);
    vec_each (pid, &processes)
        kill((pid_t)*pid, signal_number);
    vec_free(&processes);
}

/* NULL if no process has used a device. */
static const struct found_spool *fullest_spool(struct run *run, struct arena *arena) {
    struct found_spools spools = spools_used(run_spools(run, arena));
    const struct found_spool *fullest = NULL;
    vec_each (spool, &spools)
        if (!fullest || spool->peak_bytes > fullest->peak_bytes)
            fullest = spool;
    return fullest;
}

static void look(struct watcher *watcher, const struct found_spool *spool) {
    uint64_t start_ns = clock_now_ns();
    struct error ignored;
    watcher->seen_boundaries = spool->boundaries;
    if (!import_file(spool->path, watcher->profile, &ignored))
        return;
    if (watcher->tryout->is_enough(watcher->profile, watcher->tryout->context)) {
        watcher->profile->ending = profile_add_text(watcher->profile, ENDING_OF_DUMP);
        watcher->stopped_ns = clock_now_ns();
        signal_all(&watcher->run, SIGTERM);
        return;
    }
    profile_free(watcher->profile);
    /* Looking takes no more than half of the time. */
    watcher->next_look_ns = 2 * clock_now_ns() - start_ns;
}

static void tick(void *context) {
    struct watcher *watcher = context;
    if (watcher->stopped_ns) {
        if (clock_now_ns() > watcher->stopped_ns + PATIENCE_NS)
            signal_all(&watcher->run, SIGKILL);
        return;
    }
    struct arena arena = {0};
    const struct found_spool *spool = fullest_spool(&watcher->run, &arena);
    if (spool && watcher->tryout->is_enough && spool->boundaries != watcher->seen_boundaries &&
        clock_now_ns() >= watcher->next_look_ns)
        look(watcher, spool);
    arena_free(&arena);
}

/* Whatever is left of a run would hold device memory during the next. */
static void end_survivors(const struct run *run) {
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    struct survivors survivors = survivors_find(run);
    if (survivors.count)
        signal_all(run, SIGTERM);
    while (survivors.count && clock_now_ns() < deadline_ns + PATIENCE_NS) {
        if (clock_now_ns() > deadline_ns)
            signal_all(run, SIGKILL);
        clock_sleep_ns(20 * NS_PER_MS);
        survivors_update(&survivors, run);
    }
    vec_free(&survivors);
}

static bool read_ended(struct watcher *watcher, struct child_result child, struct error *error) {
    struct arena *arena = &watcher->run.arena;
    const char *name = watcher->tryout->program.items[0];
    if (child.exec_errno)
        return fail(error, "cannot run %s: %s", name, strerror(child.exec_errno));
    const struct found_spool *spool = fullest_spool(&watcher->run, arena);
    if (!spool) {
        nothing_explain_so_far(watcher->tryout->program, child, &watcher->run.mailbox);
        return fail(error, "%s ended with status %d, and was not seen to use a device", name, child_exit_code(child));
    }
    struct profile *profile = watcher->profile;
    if (!import_file(spool->path, profile, error))
        return false;
    profile->ending =
        profile_add_text(profile, seal_ending(child, spool, profile_text(profile, profile->ending), arena));
    return true;
}

bool tryout_run(const struct tryout *tryout, struct profile *profile, struct error *error) {
    struct watcher watcher = {.tryout = tryout, .profile = profile};
    struct run_options options = {.max_entries = TRYOUT_ENTRIES, .no_kernels = "", .no_holders = ""};
    if (!run_begin(&watcher.run, options, error))
        return false;
    struct child_result child = child_run_watched(tryout->program.items, prepare, &watcher.run, tick, &watcher);
    end_survivors(&watcher.run);
    bool is_recorded = watcher.stopped_ns || read_ended(&watcher, child, error);
    struct found_spools spools = run_spools(&watcher.run, &watcher.run.arena);
    vec_each (spool, &spools)
        run_delete_spool(&watcher.run, spool);
    run_end(&watcher.run);
    child_pass_on_interrupt(child);
    return is_recorded;
}
