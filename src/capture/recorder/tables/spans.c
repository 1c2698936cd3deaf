#include "capture/recorder/tables/spans.h"

#include "base/numbers.h"
#include "capture/recorder/settings.h"
#include "capture/recorder/tables/devices.h"
#include "capture/recorder/tables/metadata.h"
#include "capture/recorder/tables/twins.h"
#include "capture/recorder/thread.h"

static enum spool_table_id ring_for(enum span_kind kind) {
    switch (kind) {
    case SPAN_KERNEL:
        return SPOOL_KERNELS;
    case SPAN_COPY:
    case SPAN_FILL:
        return SPOOL_TRANSFERS;
    case SPAN_CALL:
    case SPAN_OPERATOR:
        return SPOOL_CALLS;
    default:
        return SPOOL_RANGES;
    }
}

void spans_push(struct store *store, const struct spool_span *span) {
    struct spool_span *record = store_push(store, ring_for(span->kind));
    if (record)
        *record = *span;
}

struct work {
    enum span_kind kind;
    bool is_timed;
    uint64_t time_ns;
};

static void add_to_totals(struct spool_activity *totals, struct work work) {
    if (work.kind == SPAN_KERNEL) {
        totals->kernels++;
        totals->kernel_ns += work.time_ns;
        if (!work.is_timed)
            totals->untimed_kernels++;
    } else if (work.kind == SPAN_COPY) {
        totals->copies++;
    } else if (work.kind == SPAN_FILL) {
        totals->fills++;
    }
}

/* `activity` is the work, or the call that queued it. */
static void count_work(struct store *store, const struct activity *activity, struct work work) {
    struct spool_header *header = store->header;
    add_to_totals(store_edit(store, &header->activity), work);
    if (twins_start_ns(store) &&
        !spool_is_before_region(header, settings_since_origin(activity->start_ns), activity->correlation))
        add_to_totals(store_edit(store, &header->region.activity), work);
}

static bool add_gpu_work(struct store *store, struct spool_span *span, const struct activity *activity) {
    const struct tracked_device *device = devices_get(store, activity->device);
    if (!device)
        return false;
    span->device = device->slot;
    count_work(store, activity,
               (struct work){.kind = span->kind, .is_timed = true, .time_ns = span->end_ns - span->start_ns});
    if (span->kind == SPAN_KERNEL) {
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

static bool is_gpu_work(enum span_kind kind) {
    return kind == SPAN_KERNEL || kind == SPAN_COPY || kind == SPAN_FILL;
}

void spans_add(struct store *store, const struct activity *activity) {
    bool on_gpu = is_gpu_work(activity->kind);
    if (on_gpu && !activity->start_ns) {
        count_work(store, activity, (struct work){.kind = activity->kind});
        store_lose(store, LOST_TIMES, 1);
        return;
    }
    struct spool_span span = {
        .kind = (uint8_t)activity->kind,
        .name = store_text(store, activity->name),
        .correlation = activity->correlation,
        .start_ns = settings_since_origin(activity->start_ns),
        .end_ns = settings_since_origin(GREATER(activity->start_ns, activity->end_ns)),
        .lane = activity->lane,
    };
    if (span.kind == SPAN_SOURCE)
        span.lane = store_text(store, activity->track);
    else if (!on_gpu && !span.lane)
        span.lane = this_thread.id;
    if (activity->untimed_work) {
        count_work(store, activity, (struct work){.kind = activity->untimed_work});
        span.metadata = store_text(store, activity->kernel_name);
    }
    for (const char *const *pair = activity->metadata; pair && pair[0] && pair[1]; pair += 2)
        span.metadata = metadata_add(store, span.metadata, pair[0], pair[1]);
    if (!on_gpu || add_gpu_work(store, &span, activity))
        spans_push(store, &span);
}
