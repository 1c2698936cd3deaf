#include "launch/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "launch/drafts.h"

/* Whoever reads a pipe that we inherited would wait for us. All that we opened ourselves is marked to close on exec. */
static void close_inherited_descriptors(void) {
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (dup2(nowhere, stream) < 0)
            close(stream);
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC))
            close(descriptor);
    }
    closedir(listing);
}

/* Returns how many spools are left because their processes still run. */
static size_t seal_what_is_due(struct sealing *sealing, bool waits) {
    struct arena arena = {0};
    size_t running = seal_list_spools(sealing, waits, &arena);
    vec_each (spool, &sealing->spools) {
        struct profile profile;
        if (spool->is_due && seal_spool(sealing, spool, &profile, &arena))
            profile_free(&profile);
    }
    arena_free(&arena);
    return running;
}

/* Sleeps for a moment, and says whether we were told to end meanwhile. The signals are blocked already. */
static bool is_told_to_end(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = 100 * NS_PER_MS}) > 0;
}

static void keep(struct sealing *sealing, struct survivors *survivors) {
    uint64_t deadline_ns = UINT64_MAX;
    while (clock_now_ns() < deadline_ns) {
        /* A scheduler tells the survivors too, so they get a moment to end by themselves. */
        if (is_told_to_end())
            deadline_ns = LESSER(deadline_ns, clock_now_ns() + NS_PER_S);
        watch_tick(sealing->watch);
        /* Before the spools are listed: with no survivor, no more can come. */
        survivors_update(survivors, sealing->run);
        size_t running = seal_what_is_due(sealing, true);
        if (!running && !survivors->count)
            return;
        drafts_tick(sealing);
    }
    seal_what_is_due(sealing, false);
}

bool keeper_start(struct sealing *sealing, struct survivors *survivors) {
    fflush(NULL);
    pid_t keeper = fork();
    if (keeper != 0)
        return keeper > 0;
    setsid();
    prctl(PR_SET_NAME, "memprof-keeper");
    close_inherited_descriptors();
    malloc_trim(0);
    keep(sealing, survivors);
    run_end(sealing->run);
    _exit(0);
}
