/* Kernels, copies, fills and the calls behind them, each in a ring of its own. */
#include "base/numbers.h"
#include "capture/recorder/state.h"

void spans_push(const struct spool_span *span) {
    enum spool_table_id ring = span->kind == SPAN_KERNEL                                ? SPOOL_KERNELS
                               : span->kind == SPAN_COPY || span->kind == SPAN_FILL     ? SPOOL_TRANSFERS
                               : span->kind == SPAN_CALL || span->kind == SPAN_OPERATOR ? SPOOL_CALLS
                                                                                        : SPOOL_RANGES;
    struct spool_span *record = store_push(&recorder.store, ring);
    if (record)
        *record = *span;
}

static uint64_t since_origin(uint64_t time_ns) {
    return time_ns > settings.origin_ns ? time_ns - settings.origin_ns : 0;
}

static struct spool_activity *count_work(enum span_kind kind) {
    struct spool_activity *totals = store_edit(&recorder.store, &recorder.store.header->activity);
    totals->kernels += kind == SPAN_KERNEL;
    totals->copies += kind == SPAN_COPY;
    totals->fills += kind == SPAN_FILL;
    return totals;
}

static bool add_gpu_work(struct spool_span *span, const struct activity *activity) {
    const struct tracked_device *device = devices_get(activity->device);
    if (!device)
        return false;
    span->device = device->slot;
    struct spool_activity *totals = count_work(span->kind);
    if (span->kind == SPAN_KERNEL) {
        totals->kernel_ns += span->end_ns - span->start_ns;
        for (size_t axis = 0; axis < 3; axis++) {
            span->grid[axis] = activity->grid[axis];
            span->block[axis] = (uint16_t)activity->block[axis];
        }
    } else {
        span->bytes[0] = (uint32_t)activity->bytes;
        span->bytes[1] = (uint32_t)(activity->bytes >> 32);
    }
    return true;
}

/* Records come late, and work that was queued in a window may run after it. */
static bool is_in_window(const struct activity *activity) {
    const struct spool_header *header = recorder.store.header;
    if (!request_has_window(&settings.request))
        return true;
    uint32_t call = activity->correlation;
    for (const struct spool_window *window = header->windows; window < header->windows + SPOOL_WINDOWS; window++) {
        if (window->opened_ns && since_origin(activity->end_ns) >= window->opened_ns &&
            (!window->closes_ns || since_origin(activity->start_ns) <= window->closes_ns)) {
            if (activity->kind == SPAN_CALL && call) {
                recorder.first_call = recorder.first_call ? LESSER(recorder.first_call, call) : call;
                recorder.last_call = GREATER(recorder.last_call, call);
            }
            return true;
        }
    }
    return call && call >= recorder.first_call && call <= recorder.last_call;
}

static bool is_gpu_work(enum span_kind kind) {
    return kind == SPAN_KERNEL || kind == SPAN_COPY || kind == SPAN_FILL;
}

static void count_untimed_work(enum span_kind kind) {
    struct spool_activity *totals = count_work(kind);
    if (kind == SPAN_KERNEL)
        totals->untimed_kernels++;
}

static void add_activity(const struct activity *activity) {
    bool on_gpu = is_gpu_work(activity->kind);
    if (on_gpu && !activity->start_ns) {
        count_untimed_work(activity->kind);
        recorder_lose(LOST_TIMES, 1);
        return;
    }
    struct spool_span span = {
        .kind = (uint8_t)activity->kind,
        .name = store_text(&recorder.store, activity->name),
        .correlation = activity->correlation,
        .start_ns = since_origin(activity->start_ns),
        .end_ns = since_origin(GREATER(activity->start_ns, activity->end_ns)),
        .lane = activity->lane,
    };
    if (span.kind == SPAN_SOURCE)
        span.lane = store_text(&recorder.store, activity->track);
    else if (!on_gpu && !span.lane)
        span.lane = this_thread.id;
    if (activity->untimed_work) {
        count_untimed_work(activity->untimed_work);
        span.metadata = store_text(&recorder.store, activity->kernel_name);
    }
    for (const char *const *pair = activity->metadata; pair && pair[0] && pair[1]; pair += 2)
        span.metadata = metadata_add(span.metadata, pair[0], pair[1]);
    if (!on_gpu || add_gpu_work(&span, activity))
        spans_push(&span);
}

/* Not gated on recording: work that was queued in a region may complete after it. */
void recorder_activity(const struct activity *activity) {
    struct visit visit;
    if (!recorder_enter(&visit, VISIT_OPENS))
        return;
    if (is_in_window(activity))
        add_activity(activity);
    recorder_leave(&visit);
}

void recorder_activity_withheld(uint64_t since_ns) {
    struct visit visit;
    if (!recorder_enter(&visit, 0))
        return;
    *store_edit(&recorder.store, &recorder.store.header->activity.withheld_since_ns) = since_origin(since_ns);
    recorder_leave(&visit);
}

uint32_t recorder_new_correlation(void) {
    static atomic_uint next;
    return atomic_fetch_add_explicit(&next, 1, memory_order_relaxed) | UINT32_C(1) << 31;
}
