#include "launch/attach/inject.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "launch/attach/borrow.h"
#include "launch/attach/safety.h"
#include "launch/program.h"

#define LONGEST_SEARCH_NS (5 * NS_PER_S)
#define PAUSE_NS (2 * NS_PER_MS)

/* How little a stop disturbs a thread. The threads are tried in this order. */
enum readiness { WAITS_QUIETLY, RUNS, WAITS_FRAGILELY, NOT_READY };

static enum readiness readiness_of(pid_t pid, pid_t thread) {
    /* One that is inside a driver or a file system may not stop for a long time. */
    char state = target_status(thread, "State").text[0];
    if (state != 'S')
        return state == 'R' ? RUNS : NOT_READY;
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", pid, thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return RUNS;
    bool is_in_call = fgets(line, sizeof line, file) && line[0] >= '0' && line[0] <= '9';
    fclose(file);
    if (!is_in_call)
        return RUNS;
    char *at = line;
    long call = strtol(at, &at, 10);
    uint64_t arguments[3];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(at, &at, 16);
    if (!safety_call_is_a_wait(call, arguments[1], arguments[2]))
        return NOT_READY;
    return safety_call_fails_at_stop(call) ? WAITS_FRAGILELY : WAITS_QUIETLY;
}

struct candidate {
    pid_t thread;
    enum readiness readiness;
};

struct candidates {
    struct candidate *items;
    size_t count, capacity;
};

/* The first thread comes last among its like, since it gets most signals, and does most of a job's work. */
static int by_readiness(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return a->readiness != b->readiness ? ORDER(a->readiness, b->readiness) : ORDER(b->thread, a->thread);
}

static struct candidates list_candidates(pid_t pid) {
    struct candidates candidates = {0};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return candidates;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        enum readiness readiness = thread ? readiness_of(pid, thread) : NOT_READY;
        if (readiness != NOT_READY)
            vec_push(&candidates, (struct candidate){thread, readiness});
    }
    closedir(listing);
    vec_sort(&candidates, by_readiness);
    return candidates;
}

/* A thread that is ending refuses a trace too, so only a refusal by all is the system's. */
static enum borrowing try_each_thread(const struct image *image, const struct stub_orders *orders) {
    struct arena arena = {0};
    struct mappings mappings = target_mappings(image->pid, &arena);
    struct candidates candidates = list_candidates(image->pid);
    enum borrowing result = candidates.count ? BORROW_FORBIDDEN : BORROW_NOT_NOW;
    vec_each (candidate, &candidates) {
        enum borrowing each = borrow_thread(image, &mappings, candidate->thread, orders);
        if (each != BORROW_FORBIDDEN)
            result = each;
        if (each == BORROWED || each == BORROW_STUCK)
            break;
    }
    vec_free(&candidates);
    vec_free(&mappings);
    arena_free(&arena);
    return result;
}

static bool search_for_thread(const struct target *target, const struct image *image, const struct stub_orders *orders,
                              struct error *error) {
    uint64_t start_ns = clock_now_ns();
    enum borrowing result = try_each_thread(image, orders);
    while (result == BORROW_NOT_NOW && clock_now_ns() - start_ns < LONGEST_SEARCH_NS &&
           program_still_runs((uint32_t)target->pid)) {
        clock_sleep_ns(PAUSE_NS);
        result = try_each_thread(image, orders);
    }
    if (result == BORROWED)
        return true;
    if (!program_still_runs((uint32_t)target->pid))
        return fail(error, "process %d has ended", target->pid);
    if (result == BORROW_FORBIDDEN)
        return target_fail_as_forbidden(target, error);
    return fail(error,
                "process %d cannot be entered safely at present, and is unchanged: whenever memprof looked, each of "
                "its threads was inside libc, a driver, a signal handler or code that cannot be unwound",
                target->pid);
}

static bool enter(const struct target *target, struct stub_orders *orders, struct error *error) {
    struct image image;
    bool is_entered = image_open(&image, target, error);
    orders->functions = image.functions;
    is_entered = is_entered && search_for_thread(target, &image, orders, error);
    image_close(&image);
    return is_entered;
}

/* The tracing is done by a child that ends at once, since only that lets go of a thread that has not stopped. It has no
 * terminal, so that Ctrl-Z cannot stop it while it holds one. */
static bool enter_from_child(const struct target *target, struct stub_orders *orders, struct error *error) {
    struct error *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail(error, "%s", strerror(errno));
    error_set(shared, "could not run the helper that enters process %d", target->pid);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setsid();
        _exit(enter(target, orders, shared) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    *error = *shared;
    munmap(shared, sizeof *shared);
    return status == 0;
}

bool inject_library(const struct target *target, const char *library, const char *file, struct error *error) {
    struct stub_orders orders = {.thread_name = ATTACHMENT_THREAD,
                                 .entry = ATTACHMENT_ENTRY,
                                 .no_thread = "it cannot start another thread, for lack of memory or by a limit"};
    if (!stub_bytes())
        return fail(error, "attaching works on x86-64 only; start the job with `memprof record`");
    if (strlen(library) >= sizeof orders.library || strlen(file) >= sizeof orders.file)
        return fail(error, "the paths of memprof's library and spool may have %d bytes at most", STUB_PATH_BYTES - 1);
    snprintf(orders.library, sizeof orders.library, "%s", library);
    snprintf(orders.file, sizeof orders.file, "%s", file);
    return enter_from_child(target, &orders, error);
}
