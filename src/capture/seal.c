#include "capture/seal.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/alone.h"
#include "capture/backends.h"
#include "capture/stacks/loader.h"
#include "format/launch.h"

enum { HELPER_STACK_BYTES = 256 * 1024 };

struct job {
    char *const *arguments;
    char **environment;
    posix_spawn_file_actions_t streams;
    bool succeeded;
};

/* Beside the library, as in the build folder, or in the bin folder of the tree that it is installed in. */
static bool find_command(char command[PATH_MAX]) {
    static const char *const places[] = {"memprof", "../bin/memprof", "../../bin/memprof"};
    const char *library = loader_own_path();
    for (size_t i = 0; i < COUNT_OF(places) && library[0]; i++) {
        struct stat status;
        snprintf(command, PATH_MAX, "%.*s%s", (int)(text_base_name(library) - library), library, places[i]);
        if (stat(command, &status) == 0 && S_ISREG(status.st_mode) && access(command, X_OK) == 0)
            return true;
    }
    return false;
}

static char **environment_without_hooks(void) {
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof *environment);
    for (size_t i = 0; environment && i < count; i++)
        if (!launch_is_hook(environ[i]))
            environment[kept++] = environ[i];
    return environment;
}

static int run_job(void *argument) {
    struct job *job = argument;
    signal(SIGCHLD, SIG_DFL);
    pid_t child;
    int status;
    job->succeeded =
        posix_spawn(&child, job->arguments[0], &job->streams, NULL, job->arguments, job->environment) == 0 &&
        waitpid(child, &status, 0) == child && status == 0;
    return 0;
}

/* The command is the child of a helper that sends no signal when it ends and that a plain wait() does not see, so
 * the program's own handling of SIGCHLD is undisturbed. */
static bool run_unseen(char *const *arguments) {
    struct job job = {.arguments = arguments, .environment = environment_without_hooks()};
    char *stack =
        mmap(NULL, HELPER_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (job.environment && stack != MAP_FAILED && posix_spawn_file_actions_init(&job.streams) == 0) {
        for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
            posix_spawn_file_actions_addopen(&job.streams, stream, "/dev/null", O_RDWR, 0);
        sigset_t all, old;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &old);
        pid_t helper = clone(run_job, stack + HELPER_STACK_BYTES, CLONE_VM | CLONE_VFORK, &job);
        if (helper > 0)
            waitpid(helper, NULL, __WCLONE);
        pthread_sigmask(SIG_SETMASK, &old, NULL);
        posix_spawn_file_actions_destroy(&job.streams);
    }
    if (stack != MAP_FAILED)
        munmap(stack, HELPER_STACK_BYTES);
    free(job.environment);
    return job.succeeded;
}

static bool write_copy(struct output_file *file, enum seal_kind kind, struct error *error) {
    struct spool_copy fresh = {0};
    int cancel_state = alone_lock();
    struct spool_copy *copy = alone_copy_to_show(&fresh, error);
    if (copy) {
        copy->header->view.is_window = kind == SEAL_WINDOW_PICKLE;
        file_write(file, copy->header, copy->size_bytes);
    }
    alone_unlock(cancel_state);
    spool_copy_free(&fresh);
    return copy != NULL;
}

bool seal_as(enum seal_kind kind, const char *path, struct error *error) {
    static const char *const formats[] = {
        [SEAL_SNAPSHOT] = "snapshot", [SEAL_TRACE] = "chrome", [SEAL_WINDOW_PICKLE] = "pickle"};
    const char *format = formats[kind];
    backends_flush();
    struct output_file file;
    if (!file_create(&file, path, error))
        return false;
    if (!write_copy(&file, kind, error)) {
        file_discard(&file);
        return false;
    }
    char command[PATH_MAX];
    bool found = find_command(command);
    char *arguments[] = {command, "export", "--format", (char *)format, "-o", file.path, "--", file.temporary, NULL};
    if (found && !file.failure && file.temporary[0] && run_unseen(arguments)) {
        file_discard(&file);
        return true;
    }
    if (!file_commit(&file, error))
        return false;
    return fail(error,
                "%s holds the raw recording, which opens on this machine only, because the memprof command %s; seal it "
                "with `memprof export %s --format %s -o OUT`",
                path, found ? "failed" : "is not beside the library", path, format);
}
