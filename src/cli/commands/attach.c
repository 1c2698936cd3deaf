#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/walked.h"
#include "cli/written.h"
#include "export/export.h"
#include "import/import.h"
#include "launch/attach/inject.h"
#include "launch/attach/link.h"
#include "launch/attach/owner.h"
#include "launch/attach/relatives.h"
#include "launch/output_name.h"
#include "launch/program.h"
#include "profile/coverage.h"

#define POLL_NS (100 * NS_PER_MS)

struct visit {
    struct target target;
    struct run run;
    struct link link;
    const char *output;
    int64_t duration_ns; /* 0 for no limit */
    sigset_t endings;
};

/* ---- Recording ---- */

static bool enter(struct visit *visit, struct error *error) {
    const struct target *target = &visit->target;
    if (!owner_act_as_root(target, error))
        return false;
    bool is_entered =
        link_check(target, &visit->run, error) && inject_library(target, visit->run.library, visit->link.file, error);
    return owner_become(target, error) && is_entered;
}

/* From here on they end the recording, and cannot cost it. Under nohup, a hang-up stays ignored. */
static sigset_t block_ending_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signals;
}

static void announce(const struct visit *visit) {
    pid_t pid = visit->target.pid;
    if (visit->duration_ns)
        say("recording process %d (%s) for %s; Ctrl-C detaches sooner", pid, visit->target.name,
            units_duration(visit->duration_ns).text);
    else
        say("recording process %d (%s); Ctrl-C detaches, and leaves it running. Meanwhile, try `memprof top %d`", pid,
            visit->target.name, pid);
}

static void stay(struct visit *visit) {
    announce(visit);
    int64_t start_ns = (int64_t)clock_now_ns();
    while (link_is_recording(&visit->link)) {
        int64_t wait_ns = POLL_NS;
        if (visit->duration_ns)
            wait_ns = LESSER(wait_ns, start_ns + visit->duration_ns - (int64_t)clock_now_ns());
        if (wait_ns <= 0 || sigtimedwait(&visit->endings, NULL, &(struct timespec){.tv_nsec = wait_ns}) > 0)
            return;
        mailbox_collect(&visit->run.mailbox);
    }
}

/* ---- The result ---- */

/* NULL if the process has used no device. */
static const struct found_spool *find_spool(struct visit *visit) {
    struct found_spools spools = spools_used(run_spools(&visit->run, &visit->run.arena));
    return spools.count ? vec_last(&spools) : NULL;
}

static void explain_nothing(struct visit *visit) {
    pid_t pid = visit->target.pid;
    const char *others = relatives_with_runtime(pid, &visit->run.arena);
    say("process %d used no device while memprof was attached, so there is no snapshot", pid);
    if (others)
        say("it has started processes that may: attach to %s", others);
}

static void set_ending(struct profile *profile, bool has_gone_on) {
    if (has_gone_on)
        profile->ending = profile_add_text(profile, ENDING_OF_DUMP);
    else if (text_is(profile_text(profile, profile->ending), ENDING_UNSEEN))
        profile->ending = profile_add_text(profile, "did not reach its end");
}

static bool save(struct visit *visit, const struct found_spool *spool, enum walk_answer answer, bool has_gone_on,
                 struct error *error) {
    struct arena *arena = &visit->run.arena;
    struct profile profile;
    if (!import_file(spool->path, &profile, error))
        return false;
    walked_keep_if_answered(&profile, answer);
    set_ending(&profile, has_gone_on);
    struct found_spools only = {.items = arena_copy(arena, spool, sizeof *spool), .count = 1};
    const char *path = output_name(visit->output, &only, only.items, arena);
    bool is_written = snapshot_write(&profile, path, error);
    if (is_written) {
        run_delete_spool(&visit->run, spool);
        written_summarize(&profile, path);
    } else {
        say("the recording is kept in %s. Save it with `memprof export`", visit->run.folder);
    }
    profile_free(&profile);
    return is_written;
}

static bool finish(struct visit *visit, struct error *error) {
    struct link *link = &visit->link;
    const struct found_spool *spool = find_spool(visit);
    enum walk_answer answer = WALK_NOT_OFFERED;
    if (spool && link_is_recording(link) && !visit->run.options.no_holders)
        answer = walk_request(spool->path);
    bool was_recording = link_is_recording(link);
    if (!link_detach(link))
        say("warning: process %d is stopped or stuck. It will stop recording when it runs again", visit->target.pid);
    if (link->shared->problem[0])
        say("the recording has ended: %.1000s", link->shared->problem);
    spool = find_spool(visit);
    if (spool)
        return save(visit, spool, answer, was_recording || link->shared->state == ATTACHMENT_ENDED, error);
    explain_nothing(visit);
    return true;
}

static void delete_spools(struct run *run) {
    struct found_spools spools = run_spools(run, &run->arena);
    vec_each (spool, &spools)
        run_delete_spool(run, spool);
}

static int attach(struct visit *visit, struct run_options options) {
    struct error error;
    visit->endings = block_ending_signals();
    if (!owner_act_as(&visit->target, &error) || !output_name_is_writable(visit->output, &error) ||
        !run_begin(&visit->run, options, &error))
        return cli_fail(&error);
    spools_mention_leftovers(options.spool_dir);
    bool is_done = link_open(&visit->link, &visit->target, &visit->run, &error) && enter(visit, &error) &&
                   link_await_start(&visit->link, &visit->endings, &error);
    if (is_done) {
        stay(visit);
        is_done = finish(visit, &error);
    } else {
        delete_spools(&visit->run);
    }
    link_close(&visit->link);
    run_end(&visit->run);
    return is_done ? 0 : cli_fail(&error);
}

static int run(const struct command *command, int count, char **arguments) {
    struct visit visit = {.output = "snap.bin"};
    struct run_options options = {0};
    const char *duration = NULL;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "the snapshot (default: snap.bin); %r is the rank, %p the process and %h the host",
         &visit.output},
        {"duration", 0, "TIME", "detach after this long, such as 10s (default: at Ctrl-C)", &duration},
        {"spool-dir", 0, "FOLDER", "where the running state is kept (default: a local temporary folder)",
         &options.spool_dir},
        {"no-kernels", 0, NULL, "record memory only, which costs the least", &options.no_kernels},
        {"no-holders", 0, NULL, "never stop a PyTorch job to find out who holds its tensors", &options.no_holders},
        {0},
    };
    struct words pids = cli_parse(command, flags, false, count, arguments);
    if (pids.count != 1)
        return cli_misuse(command, "give one process id");
    if (duration && (!units_parse_duration(duration, &visit.duration_ns) || visit.duration_ns <= 0))
        return cli_misuse(command, "--duration takes a time such as 10s or 5min, not `%s`", duration);
    struct error error;
    if (!target_find(&visit.target, pids.items[0], &error))
        return cli_fail(&error);
    return attach(&visit, options);
}

const struct command attach_command = {
    .name = "attach",
    .usage = "PID [-o snap.bin] [--duration TIME]",
    .summary = "Record a job that was started without memprof, and leave it running.",
    .details =
        "PyTorch's tensors from before are listed, with their roles and holders. Other earlier memory is one figure.\n"
        "While memprof is attached, `top`, `dump` and `trace` work on the process.",
    .run = run,
    .examples = {{"To record ten seconds of process 4242", "memprof attach 4242 --duration 10s"}},
};
