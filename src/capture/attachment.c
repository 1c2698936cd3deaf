#include "capture/attachment.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/backends.h"
#include "capture/late.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/settings.h"
#include "capture/recorder/tables/backing.h"
#include "capture/recorder/tables/twins.h"
#include "capture/recorder/tables/windows.h"
#include "capture/stacks/loader.h"
#include "format/attachment.h"

/* How soon a library that the program loads is hooked. */
#define POLL_NS (50 * NS_PER_MS)

/* The lock of late.h guards these. */
static struct {
    struct attachment *shared; /* NULL unless one is under way */
    struct letter_address launcher;
    struct recorder_choices own_choices; /* the program's, to be put back */
    uint64_t loads;
} present;

bool attachment_is_on_this_thread(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return text_is(name, ATTACHMENT_THREAD);
}

/* ---- The spool ---- */

static bool move_spool_to_folder(const struct attachment *shared, struct error *error) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return fail(error, "it has no address space for a spool");
    struct store *store = transaction.store;
    /* That file is of a region of the program's own, which has ended. */
    if (store->path[0])
        unlink(store->path);
    present.launcher = shared->launcher;
    store->launcher = &present.launcher;
    *store_edit(store, &store->header->launcher_pid) = shared->launcher_pid;
    bool has_moved = store_move_to_file(store, shared->folder, error);
    recorder_leave(&transaction);
    return has_moved;
}

/* The spool is the program's to go on with, and the file stays as it is now, for the command. */
static void leave_file(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    struct store *store = transaction.store;
    store_commit(store);
    backing_move_to_private_memory(store);
    store->launcher = NULL;
    twins_end(store);
    *store_edit(store, &store->header->view) = (struct spool_view){0};
    windows_set_recording(false);
    windows_advance(store, transaction.time_ns);
    recorder_leave(&transaction);
}

static bool begin_region(struct error *error) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return fail(error, "its recorder is stuck");
    struct store *store = transaction.store;
    windows_set_recording(true);
    windows_set_standing(store, &TRACE_EVERYTHING, transaction.time_ns);
    twins_begin(&transaction, recorder_new_correlation());
    bool has_begun = twins_start_ns(store) != 0;
    *store_edit(store, &store->header->view) = (struct spool_view){.is_region = has_begun, .is_attachment = true};
    *store_edit(store, &store->header->activity.is_unknown) = settings.choices.no_kernels;
    recorder_leave(&transaction);
    return has_begun || fail(error, "the spool's disk is full");
}

/* ---- Beginning and ending ---- */

/* A runtime that the program loads later is attached to as it comes. What cannot be seen is noted in the spool. */
static void attach_to_runtimes(void) {
    struct error unused;
    present.loads = loader_load_count();
    backends_attach(&unused);
}

static void end(void) {
    backends_flush();
    backends_stop();
    leave_file();
    late_release();
    settings.choices = present.own_choices;
    present.shared->state = ATTACHMENT_ENDED;
    present.shared = NULL;
}

static void note_exit(int status, void *unused) {
    (void)unused;
    recorder_note_exit(status);
}

static bool begin(struct attachment *shared, struct error *error) {
    static bool notes_exit;
    if (!text_is(shared->release, MEMPROF_VERSION))
        return fail(error, "it has loaded the library of memprof " MEMPROF_VERSION "; attach with that release");
    if (present.shared || recorder_is_recording())
        return fail(error, "it is being recorded already; look at it with `memprof top` or `memprof dump`");
    if (!notes_exit)
        notes_exit = on_exit(note_exit, NULL) == 0;
    present.shared = shared;
    present.own_choices = settings.choices;
    settings.choices.no_kernels |= shared->no_kernels;
    settings.choices.no_holders |= shared->no_holders;
    if (!move_spool_to_folder(shared, error))
        return false;
    late_borrow();
    if (!begin_region(error))
        return false;
    attach_to_runtimes();
    return true;
}

static void tell_problem(struct attachment *shared, const char *problem) {
    snprintf(shared->problem, sizeof shared->problem, "%s", problem);
}

void attachment_give_way(const char *reason) {
    if (!present.shared)
        return;
    tell_problem(present.shared, reason);
    end();
}

void attachment_forked(void) {
    if (present.shared) {
        windows_set_recording(false);
        settings.choices = present.own_choices;
    }
    present.shared = NULL;
}

/* ---- The thread ---- */

/* Waits for a while at most. A lifeline that can be taken has been let go of, or its holder has died. */
static bool is_still_wanted(struct attachment *shared, uint64_t wait_ns) {
    uint64_t until_ns = clock_read_ns(CLOCK_REALTIME) + wait_ns;
    struct timespec until = {.tv_sec = (time_t)(until_ns / NS_PER_S), .tv_nsec = (long)(until_ns % NS_PER_S)};
    int result = pthread_mutex_timedlock(&shared->lifeline, &until);
    attachment_give_back(&shared->lifeline, result);
    return result == ETIMEDOUT;
}

static void start(struct attachment *shared) {
    struct error error;
    int cancel_state = late_lock();
    if (begin(shared, &error)) {
        shared->state = ATTACHMENT_RECORDING;
    } else {
        tell_problem(shared, error.text);
        if (present.shared == shared)
            end();
        shared->state = ATTACHMENT_ENDED;
    }
    late_unlock(cancel_state);
}

static void serve(struct attachment *shared) {
    if (!is_still_wanted(shared, 0))
        return;
    shared->state = ATTACHMENT_STARTING;
    start(shared);
    while (shared->state == ATTACHMENT_RECORDING) {
        bool is_wanted = is_still_wanted(shared, POLL_NS);
        int cancel_state = late_lock();
        if (present.shared == shared && !is_wanted) {
            end();
        } else if (present.shared == shared && present.loads != loader_load_count()) {
            late_follow_loads();
            attach_to_runtimes();
        }
        late_unlock(cancel_state);
    }
}

/* NULL if the command has given up, and removed the file. */
static struct attachment *map_file(const char *path) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    struct attachment *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (shared == MAP_FAILED)
        return NULL;
    madvise(shared, sizeof *shared, MADV_DONTFORK);
    return shared;
}

EXPORTED void *run_attachment(char *page) __asm__(ATTACHMENT_ENTRY);
void *run_attachment(char *page) {
    struct attachment *shared = map_file(page);
    munmap(page, ATTACHMENT_PAGE_BYTES);
    if (!shared)
        return NULL;
    pthread_mutex_lock(&shared->presence);
    serve(shared);
    pthread_mutex_unlock(&shared->presence);
    munmap(shared, sizeof *shared);
    return NULL;
}
