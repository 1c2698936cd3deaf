/* The calls of recorder.h that report ranges, steps and GPU work. Each is one turn in the recorder. */
#include "base/clock.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/settings.h"
#include "capture/recorder/tables/ranges.h"
#include "capture/recorder/tables/spans.h"
#include "capture/recorder/tables/windows.h"
#include "capture/recorder/thread.h"

/* ---- Steps ---- */

static void (*_Atomic step_listener)(void);

void recorder_listen_for_steps(void (*listener)(void)) {
    step_listener = listener;
}

static void announce_step(void) {
    void (*listener)(void) = step_listener;
    KEEP_ERRNO;
    if (listener)
        listener();
}

void recorder_optimizer_stepped(void) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    windows_optimizer_stepped(transaction.store, transaction.time_ns);
    recorder_leave(&transaction);
    announce_step();
}

/* ---- Ranges ---- */

void recorder_range_open(uint64_t key, bool any_thread, const char *name) {
    struct transaction transaction;
    if (!windows_are_recording() || !recorder_enter(&transaction, OPENS_SPOOL))
        return;
    bool is_step = windows_range_opens(transaction.store, name, transaction.time_ns);
    if (gates.logs)
        ranges_open(&transaction, key, any_thread, name);
    recorder_leave(&transaction);
    if (is_step)
        announce_step();
}

void recorder_range_close(uint64_t key, bool any_thread) {
    struct transaction transaction;
    if ((!any_thread && !this_thread.open_ranges) || !recorder_enter(&transaction, 0))
        return;
    ranges_close(&transaction, key, any_thread);
    recorder_leave(&transaction);
}

void recorder_range_set(const char *key, const char *value) {
    struct transaction transaction;
    if (!this_thread.open_ranges || !recorder_enter(&transaction, 0))
        return;
    ranges_set(transaction.store, key, value);
    recorder_leave(&transaction);
}

/* ---- Activity ---- */

/* Not gated on recording: work that was queued in a region may complete after it. */
EVERY_EVENT void recorder_activity(const struct activity *activity) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, OPENS_SPOOL))
        return;
    if (windows_admit(transaction.store, activity))
        spans_add(transaction.store, activity);
    recorder_leave(&transaction);
}

void recorder_mark(const char *name) {
    uint64_t now_ns = clock_now_ns();
    recorder_activity(&(struct activity){.kind = SPAN_MARK, .name = name, .start_ns = now_ns, .end_ns = now_ns});
}

void recorder_activity_withheld(uint64_t since_ns) {
    struct transaction transaction;
    if (!recorder_enter(&transaction, 0))
        return;
    struct store *store = transaction.store;
    *store_edit(store, &store->header->activity.withheld_since_ns) = settings_since_origin(since_ns);
    recorder_leave(&transaction);
}

bool recorder_expects_activity(uint64_t lead_ns) {
    if (!recorder_wants_activity())
        return false;
    struct transaction transaction;
    if (!gates.limits_activity || !recorder_enter(&transaction, OPENS_SPOOL))
        return true;
    bool expects = windows_open_or_near(transaction.store, transaction.time_ns, lead_ns);
    recorder_leave(&transaction);
    return expects;
}

uint32_t recorder_new_correlation(void) {
    static atomic_uint next;
    return atomic_fetch_add_explicit(&next, 1, memory_order_relaxed) | SPOOL_OWN_CORRELATION;
}
