#include "launch/attach/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "format/launch.h"
#include "launch/program.h"

#define POLL_NS (5 * NS_PER_MS)
/* Loading the library waits for any other load, and PyTorch's can take this long from a network's disk. */
#define LONGEST_START_NS (60 * NS_PER_S)
#define LONGEST_END_NS (5 * NS_PER_S)

/* The loader would give a second copy, or an older release by the same name. */
static bool check_library(const struct target *target, const struct run *run, struct error *error) {
    struct arena arena = {0};
    struct mappings mappings = target_mappings(target->pid, &arena);
    const struct mapping *loaded = mapping_named(&mappings, LAUNCH_LIBRARY);
    char ours[PATH_MAX];
    bool is_other = loaded && realpath(run->library, ours) && !text_is(loaded->path, ours);
    if (is_other)
        error_set(error, "process %d has loaded another memprof, %s; attach with the command that belongs to that",
                  target->pid, loaded->path);
    vec_free(&mappings);
    arena_free(&arena);
    return !is_other;
}

static bool check_view(const struct target *target, const struct run *run, struct error *error) {
    if (!target_sees(target, run->library))
        return fail(error, "process %d cannot see %s. If it is in a container, run memprof inside that", target->pid,
                    run->library);
    if (!target_sees(target, run->folder))
        return fail(error, "process %d cannot see %s; name a local folder that both can with --spool-dir", target->pid,
                    run->folder);
    return true;
}

bool link_check(const struct target *target, const struct run *run, struct error *error) {
    return check_library(target, run, error) && check_view(target, run, error);
}

static void make_robust(pthread_mutex_t *mutex) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

bool link_open(struct link *link, const struct target *target, struct run *run, struct error *error) {
    *link = (struct link){.target = target, .file = arena_format(&run->arena, "%s/" ATTACHMENT_FILE, run->folder)};
    int descriptor = open(link->file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int failure = descriptor < 0 ? errno : file_reserve(descriptor, 0, sizeof *link->shared);
    struct attachment *shared = MAP_FAILED;
    if (!failure)
        shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (shared == MAP_FAILED)
        error_set(error, "cannot keep a spool in %s: %s", run->folder, strerror(failure ? failure : errno));
    if (descriptor >= 0)
        close(descriptor);
    if (shared == MAP_FAILED)
        return false;
    *shared = (struct attachment){.release = MEMPROF_VERSION,
                                  .launcher = run->mailbox.address,
                                  .launcher_pid = (uint32_t)getpid(),
                                  .no_kernels = run->options.no_kernels != NULL,
                                  .no_holders = run->options.no_holders != NULL};
    memcpy(shared->folder, run->folder, sizeof shared->folder);
    make_robust(&shared->presence);
    make_robust(&shared->lifeline);
    pthread_mutex_lock(&shared->lifeline);
    link->shared = shared;
    return true;
}

static bool is_still_there(const struct link *link) {
    int result = pthread_mutex_trylock(&link->shared->presence);
    attachment_give_back(&link->shared->presence, result);
    return result == EBUSY;
}

bool link_await_start(const struct link *link, const sigset_t *endings, struct error *error) {
    const struct attachment *shared = link->shared;
    pid_t pid = link->target->pid;
    for (uint64_t start_ns = clock_now_ns(); clock_now_ns() - start_ns < LONGEST_START_NS;) {
        if (sigtimedwait(endings, NULL, &(struct timespec){.tv_nsec = POLL_NS}) > 0)
            return fail(error, "interrupted before the recording began; process %d goes on", pid);
        enum attachment_state state = shared->state;
        if (state == ATTACHMENT_RECORDING)
            return true;
        if (shared->problem[0] && state != ATTACHMENT_STARTING)
            return fail(error, "process %d is not being recorded: %.1000s", pid, shared->problem);
        if (!program_still_runs((uint32_t)pid))
            return fail(error, "process %d has ended", pid);
    }
    return fail(error, "process %d did not begin to record within a minute, and now will not; it may be stuck", pid);
}

bool link_is_recording(const struct link *link) {
    return link->shared->state == ATTACHMENT_RECORDING && is_still_there(link);
}

bool link_detach(const struct link *link) {
    pthread_mutex_unlock(&link->shared->lifeline);
    for (uint64_t start_ns = clock_now_ns(); clock_now_ns() - start_ns < LONGEST_END_NS; clock_sleep_ns(POLL_NS))
        if (!link_is_recording(link))
            return true;
    return false;
}

void link_close(struct link *link) {
    if (link->shared) {
        /* A robust mutex refuses this if it has been let go of already. */
        pthread_mutex_unlock(&link->shared->lifeline);
        munmap(link->shared, sizeof *link->shared);
    }
    unlink(link->file);
}
