#include "capture/recorder/state.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

struct settings settings;
struct recorder recorder;

enum { SPINS = 200, YIELDS = 50, NAPS = 50000, NAP_NS = 50000 };

/* Not nanosleep(), which is a cancellation point. */
static void nap(void) {
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static bool try_lock(void) {
    return !atomic_exchange_explicit(&recorder.lock, 1, memory_order_acquire);
}

static uint64_t progress_mark(void) {
    const struct spool_header *header = __atomic_load_n(&recorder.store.header, __ATOMIC_ACQUIRE);
    return 1 + (header ? header->progress : 0);
}

/* Gives up after some seconds in which the holder did nothing, as when a signal handler jumped out of the recorder:
 * losing events is better than hanging the program. */
static bool wait_for_lock(void) {
    uint64_t mark = 0;
    for (unsigned round = 0, idle = 0;; round++) {
        if (!atomic_load_explicit(&recorder.lock, memory_order_relaxed) && try_lock())
            return true;
        if (round < SPINS) {
            for (unsigned i = 0; i < 8; i++)
                relax();
        } else if (round < SPINS + YIELDS) {
            sched_yield();
        } else {
            uint64_t now = progress_mark();
            idle = now == mark ? idle + 1 : 0;
            mark = now;
            if (idle == NAPS || recorder.stuck_at == mark) {
                recorder.stuck_at = mark;
                return false;
            }
            nap();
        }
    }
}

static void wait_for_reader(struct spool_header *header) {
    for (uint64_t until_ns; (until_ns = header->pause_until_ns);) {
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= until_ns || until_ns - now_ns > NS_PER_S)
            atomic_compare_exchange_strong(&header->pause_until_ns, &until_ns, 0);
        else
            sched_yield();
    }
}

static uint64_t move_clock(uint64_t time_ns) {
    struct spool_header *header = recorder.store.header;
    store_touch(&recorder.store, &header->latest_ns, sizeof header->latest_ns);
    return header->latest_ns = GREATER(time_ns, header->latest_ns + 1);
}

static void step_out(const struct visit *visit) {
    errno = visit->saved_errno;
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.inside = false;
}

static void unlock(void) {
    atomic_store_explicit(&recorder.lock, 0, memory_order_release);
}

bool recorder_enter(struct visit *visit, unsigned needs) {
    if (this_thread.inside) {
        recorder_lose(LOST_EVENTS, 1);
        return false;
    }
    this_thread.inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    *visit = (struct visit){.saved_errno = errno};
    if (!this_thread.workspace)
        process_init(); /* another library's constructor may have run before ours */
    struct workspace *workspace = thread_workspace();
    if (workspace && (needs & VISIT_STACK) && settings.recording && (settings.switches & TRACE_STACKS))
        stacks_capture(visit, workspace);
    uint64_t now_ns = clock_now_ns() - settings.origin_ns;

    if (!try_lock() && !wait_for_lock()) {
        recorder_lose(LOST_EVENTS, 1);
        step_out(visit);
        return false;
    }
    if (!recorder.store.header && !((needs & VISIT_OPENS) && process_open_spool(now_ns))) {
        unlock();
        step_out(visit);
        return false;
    }
    if (atomic_load_explicit(&recorder.store.header->pause_until_ns, memory_order_relaxed))
        wait_for_reader(recorder.store.header);
    if (now_ns >= atomic_load_explicit(&recorder.store.header->attention_ns, memory_order_relaxed))
        windows_advance(now_ns);
    visit->time_ns = move_clock(now_ns);
    return true;
}

void recorder_next_event(struct visit *visit) {
    store_commit(&recorder.store);
    visit->time_ns = move_clock(0);
}

void recorder_leave(const struct visit *visit) {
    store_commit(&recorder.store);
    unlock();
    step_out(visit);
}

bool recorder_is_recording(void) {
    return atomic_load_explicit(&settings.recording, memory_order_relaxed);
}

uint64_t recorder_elapsed_ns(void) {
    return clock_now_ns() - settings.origin_ns;
}

void *recorder_thread_scratch(size_t size) {
    struct workspace *workspace = thread_workspace();
    return workspace && size <= sizeof workspace->scratch ? workspace->scratch : NULL;
}

void recorder_lose(enum spool_loss what, uint64_t count) {
    store_lose(&recorder.store, what, count);
}
