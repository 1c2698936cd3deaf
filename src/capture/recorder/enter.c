#include "capture/recorder/enter.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/recorder/lock.h"
#include "capture/recorder/opening.h"
#include "capture/recorder/settings.h"
#include "capture/recorder/tables/blocks.h"
#include "capture/recorder/tables/layers.h"
#include "capture/recorder/tables/ledger.h"
#include "capture/recorder/tables/metadata.h"
#include "capture/recorder/tables/names.h"
#include "capture/recorder/tables/notes.h"
#include "capture/recorder/tables/pools.h"
#include "capture/recorder/tables/ranges.h"
#include "capture/recorder/tables/stacks.h"
#include "capture/recorder/tables/windows.h"
#include "capture/recorder/thread.h"
#include "capture/stacks/loader.h"

static struct {
    struct lock lock;
    struct store store;
    bool cannot_open;
} recorder;

/* Not part of the above, since a forked child keeps it. */
static uint64_t ring_entries;

/* The parent's spool is not even mapped in a child. No table frees or reads its indexes here: another thread may have
 * been in the middle of changing them, and untouched they cost nothing. */
void recorder_reset(void) {
    memset(&recorder, 0, sizeof recorder);
    blocks_reset();
    devices_reset();
    layers_reset();
    ledger_reset();
    metadata_reset();
    names_reset();
    notes_reset();
    pools_reset();
    ranges_reset();
    stacks_reset();
    windows_reset();
    thread_forked();
}

static void on_thread_exit(void) {
    struct transaction transaction;
    if (!this_thread.open_ranges || !recorder_enter(&transaction, 0))
        return;
    ranges_close_all_of_thread(&transaction);
    recorder_leave(&transaction);
}

static atomic_bool is_initialized;

static void init_once(void) {
    settings_read();
    ring_entries = settings.max_entries;
    windows_init(&settings.request, settings.launched);
    opening_init();
    loader_init();
    thread_init(on_thread_exit);
    pthread_atfork(NULL, NULL, recorder_reset);
    is_initialized = true;
}

void recorder_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&is_initialized, memory_order_acquire))
        pthread_once(&once, init_once);
}

static RARE bool open_spool(uint64_t time_ns) {
    if (!recorder.cannot_open)
        recorder.cannot_open = !opening_create_spool(&recorder.store, ring_entries, time_ns);
    return !recorder.cannot_open;
}

/* The reader gives a deadline, so that its death cannot hold the program for long. */
static RARE void wait_for_reader(struct spool_header *header) {
    for (uint64_t until_ns = header->pause_until_ns; until_ns; until_ns = header->pause_until_ns) {
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= until_ns || until_ns - now_ns > NS_PER_S)
            atomic_compare_exchange_strong(&header->pause_until_ns, &until_ns, 0);
        else
            sched_yield();
    }
}

static RARE struct workspace *start_thread(void) {
    KEEP_ERRNO;
    recorder_init(); /* another library's constructor may have run before ours */
    return thread_workspace();
}

/* Ranges get the true time, since work that is timed by others must fall inside them. */
static uint64_t time_of_event(unsigned flags) {
    if (flags & UNTIMED)
        return 0;
    return (flags & WITH_STACK ? quick_clock_now_ns(&this_thread.clock) : clock_now_ns()) - settings.origin_ns;
}

static void step_out(const struct transaction *transaction) {
    *this_thread.errno_place = transaction->saved_errno;
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.inside = false;
}

bool recorder_enter(struct transaction *transaction, unsigned flags) {
    struct store *store = &recorder.store;
    if (this_thread.inside) {
        recorder_lose(LOST_EVENTS, 1);
        return false;
    }
    this_thread.inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    struct workspace *workspace = this_thread.workspace ? this_thread.workspace : start_thread();
    *transaction = (struct transaction){.store = store, .saved_errno = *this_thread.errno_place};
    if (workspace && (flags & WITH_STACK) && windows_want_stacks())
        walker_capture(&workspace->walker, &transaction->stack);
    uint64_t now_ns = time_of_event(flags);

    if (!lock_try(&recorder.lock) && !lock_wait(&recorder.lock, store)) {
        recorder_lose(LOST_EVENTS, 1);
        step_out(transaction);
        return false;
    }
    bool has_spool = store->header || ((flags & OPENS_SPOOL) && open_spool(now_ns));
    if (!has_spool) {
        lock_release(&recorder.lock);
        step_out(transaction);
        return false;
    }
    if (atomic_load_explicit(&store->header->pause_until_ns, memory_order_relaxed))
        wait_for_reader(store->header);
    if (!(flags & UNTIMED) && now_ns >= atomic_load_explicit(&store->header->attention_ns, memory_order_relaxed))
        windows_advance(store, now_ns);
    transaction->time_ns = store_move_clock(store, now_ns);
    return true;
}

void recorder_leave(const struct transaction *transaction) {
    store_commit(&recorder.store);
    lock_release(&recorder.lock);
    step_out(transaction);
}

void recorder_size_rings(const struct transaction *transaction, uint64_t max_entries) {
    ring_entries = max_entries;
    store_size_rings(transaction->store, max_entries);
}

void recorder_note_exit(int status) {
    struct spool_header *header = recorder.store.header;
    /* The child of a vfork shares this memory. */
    if (header && header->pid == (uint32_t)getpid())
        header->exit_word = (uint64_t)(status & 0xff) + 1;
}

void recorder_lose(enum spool_loss what, uint64_t count) {
    store_lose(&recorder.store, what, count);
}
