#include "launch/survivors.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "format/launch.h"
#include "launch/program.h"

enum standing {
    OUTSIDE,
    INSIDE,
    IN_EXEC, /* between two programs, it has neither an environment nor a mark */
    HIDDEN,  /* we may not look into it */
};

/* Whether a file of the process's, whose entries end with `separator`, has an entry that holds `wanted`. */
static enum standing look_in(uint32_t pid, const char *name, char separator, const char *wanted) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == EACCES || errno == EPERM ? HIDDEN : OUTSIDE;
    char *entry = NULL;
    size_t room = 0;
    bool is_found = false;
    while (!is_found && getdelim(&entry, &room, separator, file) > 0)
        is_found = strstr(entry, wanted) != NULL;
    free(entry);
    fclose(file);
    return is_found ? INSIDE : OUTSIDE;
}

static enum standing look_into(const struct run *run, uint32_t pid) {
    char wanted[PATH_MAX + 32];
    snprintf(wanted, sizeof wanted, LAUNCH_RUN_FOLDER "=%s", run->folder);
    enum standing standing = look_in(pid, "environ", '\0', wanted);
    if (standing != OUTSIDE || !run->mailbox.address.name[0])
        return standing;
    snprintf(wanted, sizeof wanted, LETTER_MARK_PREFIX "%s", run->mailbox.address.name);
    return look_in(pid, "maps", '\n', wanted);
}

static enum standing standing_of(const struct run *run, uint32_t pid) {
    struct process_status before = program_status(pid);
    if (!before.runs || before.start_ticks < run->start_ticks || pid == (uint32_t)getpid())
        return OUTSIDE;
    enum standing standing = look_into(run, before.first_thread_has_ended ? program_other_thread(pid) : pid);
    if (standing != OUTSIDE || !(before.is_in_exec || program_status(pid).is_in_exec))
        return standing;
    /* Some sandboxes leave out what tells, and then every process seems to be in an exec, even this one. */
    return program_status((uint32_t)getpid()).is_in_exec ? OUTSIDE : IN_EXEC;
}

/* Says whether any process was in an exec, and so could not be judged. */
static bool search(struct survivors *survivors, const struct run *run) {
    DIR *listing = opendir("/proc");
    if (!listing)
        return false;
    bool is_in_doubt = false;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        enum standing standing = pid ? standing_of(run, pid) : OUTSIDE;
        if (standing == INSIDE)
            vec_push(survivors, pid);
        else if (standing == IN_EXEC)
            is_in_doubt = true;
    }
    closedir(listing);
    return is_in_doubt;
}

void survivors_update(struct survivors *survivors, const struct run *run) {
    size_t kept = 0;
    vec_each (pid, survivors)
        if (survivors_still_include(run, *pid))
            survivors->items[kept++] = *pid;
    survivors->count = kept;

    /* One search can miss a daemon, which forks and ends between our listing it and our looking at it. */
    enum { LEAST_SEARCHES = 2, MOST_SEARCHES = 100 };
    for (int searches = 1; !survivors->count && searches <= MOST_SEARCHES; searches++) {
        if (search(survivors, run))
            clock_sleep_ns(2 * NS_PER_MS);
        else if (searches >= LEAST_SEARCHES)
            break;
    }
}

static bool any_is_busy(const struct survivors *survivors) {
    vec_each (pid, survivors)
        if (program_status(*pid).is_busy)
            return true;
    return false;
}

struct survivors survivors_find(const struct run *run) {
    const uint64_t start_ns = clock_now_ns();
    struct survivors survivors = {0};
    survivors_update(&survivors, run);
    while (survivors.count) {
        /* On a loaded machine, an interpreter needs longer just to shut down. */
        uint64_t patience_ns = (any_is_busy(&survivors) ? 400 : 100) * NS_PER_MS;
        if (clock_now_ns() - start_ns > patience_ns)
            break;
        clock_sleep_ns(10 * NS_PER_MS);
        survivors_update(&survivors, run);
    }
    return survivors;
}

bool survivors_still_include(const struct run *run, uint32_t pid) {
    return standing_of(run, pid) != OUTSIDE;
}

bool survivors_has_mapped(uint32_t pid, const char *wanted) {
    return look_in(pid, "maps", '\n', wanted) == INSIDE;
}
