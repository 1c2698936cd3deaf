/* The allocator tells of a block twice, under one hold of its device's lock: first in an event, with the size asked
 * for, the stream and the pool, then in a report, with the size given. So an event is only kept until its report, and
 * the block is recorded once. A device whose events and reports disagree goes back to the reports alone. */
#include "capture/backends/torch/tracker.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "capture/backends/torch/allocator.h"
#include "capture/backends/torch/backlog.h"
#include "capture/backends/torch/pool_limits.h"
#include "capture/backends/torch/pool_names.h"
#include "capture/backends/torch/pool_segments.h"
#include "capture/recorder/late.h"
#include "capture/stacks/loader.h"

#define MOST_SEGMENT_BYTES (UINT64_C(1) << 48)
enum { BLOCK_UNIT_BYTES = 512, NO_ACTION = -1 };

enum tracker_state { TRACKER_WAITING, TRACKER_ATTACHED, TRACKER_OFF };

static struct {
    pthread_mutex_t attaching;
    _Atomic enum tracker_state state;
    const char *_Atomic problem; /* why it is off, if that is worth a warning */
    enum device_kind kind;
    bool names_pools;
} tracker = {.attaching = PTHREAD_MUTEX_INITIALIZER};

/* Each is guarded by the allocator's lock of that device. */
static struct device_events {
    struct trace_entry latest; /* the event that awaits its report */
    bool is_free_complete;
    bool ignores_blocks;
    struct trace_pool_id named_pool;
    struct pool_name pool_name;
} devices[SPOOL_MAX_DEVICES];

static THREAD_LOCAL bool is_listing;

/* ---- Falling back ---- */

static RARE void distrust_blocks(struct device_key key) {
    devices[key.index].ignores_blocks = true;
    pool_segments_give_up(key);
    tracker.problem =
        "this release lays out its allocator's events in a way that memprof does not know. Upgrade memprof";
}

/* ---- Events ---- */

/* The name lasts until the device's next event. */
static const char *pool_of(struct device_key key, const struct trace_entry *entry) {
    if (!tracker.names_pools || (!entry->pool.of_graph && !entry->pool.of_program))
        return TORCH_POOL;
    struct device_events *device = &devices[key.index];
    if (memcmp(&device->named_pool, &entry->pool, sizeof entry->pool) != 0) {
        device->named_pool = entry->pool;
        device->pool_name = pool_name_of(key, entry->pool);
    }
    return device->pool_name.text;
}

/* Both halves of an id come from counters, so a large one is some other member. */
static bool has_sound_pool(const struct trace_entry *entry) {
    return !tracker.names_pools || (entry->pool.of_graph <= UINT32_MAX && entry->pool.of_program <= UINT32_MAX);
}

/* An entry that lacks `pool` is shorter than ours. */
static void copy_entry(struct trace_entry *copy, const struct trace_entry *entry) {
    memcpy(copy, entry, offsetof(struct trace_entry, pool));
    if (tracker.names_pools)
        copy->pool = entry->pool;
}

static NOT_INLINED void on_segment(struct device_key key, const struct trace_entry *entry) {
    bool is_sound = entry->address && entry->size_bytes < MOST_SEGMENT_BYTES &&
                    entry->size_bytes % BLOCK_UNIT_BYTES == 0 && entry->size_bytes && has_sound_pool(entry);
    if (!is_sound) {
        distrust_blocks(key);
        return;
    }
    if (!recorder_is_idle() && (entry->action == ACTION_SEGMENT_ALLOC || entry->action == ACTION_SEGMENT_MAP))
        pool_limits_read(key);
    struct trace_entry copy = {0};
    copy_entry(&copy, entry);
    if (!backlog_takes(&copy))
        pool_segments_follow(&copy);
}

/* Most frees complete before they are reported. The rest waited for another stream, and complete much later. */
static void on_free_completed(struct device_key key, const struct trace_entry *entry) {
    struct device_events *device = &devices[key.index];
    if (device->latest.action == ACTION_FREE_REQUESTED && device->latest.address == entry->address) {
        device->is_free_complete = true;
        return;
    }
    if (recorder_is_idle())
        return;
    recorder_late_free(&(struct allocation){.device = key,
                                            .role = ROLE_BLOCK,
                                            .address = entry->address,
                                            .size_bytes = entry->size_bytes,
                                            .stream = entry->stream,
                                            .pool = pool_of(key, entry)});
}

static EVERY_EVENT void on_event(const struct trace_entry *entry) {
    if (tracker.state == TRACKER_OFF || entry->device < 0 || devices[entry->device].ignores_blocks)
        return;
    struct device_key key = {tracker.kind, entry->device};
    struct device_events *device = &devices[key.index];
    switch (entry->action) {
    case ACTION_ALLOC:
    case ACTION_FREE_REQUESTED:
    case ACTION_OOM:
        copy_entry(&device->latest, entry);
        device->is_free_complete = false;
        break;
    case ACTION_FREE_COMPLETED:
        on_free_completed(key, entry);
        break;
    case ACTION_SEGMENT_ALLOC:
    case ACTION_SEGMENT_FREE:
    case ACTION_SEGMENT_MAP:
    case ACTION_SEGMENT_UNMAP:
        on_segment(key, entry);
        break;
    case ACTION_SNAPSHOT:
        if (is_listing)
            backlog_restart(key.index);
        break;
    default:
        break;
    }
}

/* ---- Reports ---- */

/* Whether this device's events are being followed. */
static bool follows(struct device_key key) {
    enum tracker_state waiting = TRACKER_WAITING;
    /* The driver's back end has the segments by now, so it is too late to attach. */
    if (tracker.state == TRACKER_WAITING && atomic_compare_exchange_strong(&tracker.state, &waiting, TRACKER_OFF))
        tracker.problem = "this release allocated before memprof could listen to its allocator. Upgrade memprof";
    return tracker.state == TRACKER_ATTACHED && !devices[key.index].ignores_blocks;
}

/* Whether the latest event is the one that this report is about. It is then used up. */
static bool take_event(const struct allocation *tensor, enum trace_action action, uint64_t reserved_bytes) {
    if (!follows(tensor->device))
        return false;
    struct device_events *device = &devices[tensor->device.index];
    const struct trace_entry *event = &device->latest;
    bool agrees = event->action == (int32_t)action && event->address == tensor->address &&
                  event->size_bytes <= tensor->size_bytes && has_sound_pool(event);
    device->latest.action = NO_ACTION;
    if (!agrees) {
        distrust_blocks(tensor->device);
        return false;
    }
    pool_segments_check_total(tensor->device, reserved_bytes);
    return true;
}

void tracker_complete_alloc(struct allocation *tensor, uint64_t reserved_bytes) {
    if (!take_event(tensor, ACTION_ALLOC, reserved_bytes))
        return;
    const struct trace_entry *event = &devices[tensor->device.index].latest;
    tensor->asked_bytes = event->size_bytes;
    tensor->stream = event->stream;
    tensor->pool = pool_of(tensor->device, event);
}

void tracker_complete_free(struct allocation *tensor, uint64_t reserved_bytes) {
    if (take_event(tensor, ACTION_FREE_REQUESTED, reserved_bytes) && !devices[tensor->device.index].is_free_complete)
        tensor->flags |= MEMORY_FREED_LATE;
}

void tracker_complete_failure(struct failed_allocation *failure) {
    struct device_events *device = &devices[failure->device.index];
    if (!follows(failure->device) || device->latest.action != ACTION_OOM)
        return;
    device->latest.action = NO_ACTION;
    pool_limits_read(failure->device);
    failure->stream = device->latest.stream;
    if (tracker.names_pools && has_sound_pool(&device->latest))
        failure->pool = pool_of(failure->device, &device->latest);
    uint64_t total_bytes = pool_limits_total_bytes(failure->device);
    if (total_bytes && device->latest.address <= total_bytes) {
        failure->free_bytes = device->latest.address;
        failure->total_bytes = total_bytes;
    }
}

unsigned tracker_unknown(struct device_key key) {
    const struct device_events *device = &devices[key.index];
    if (device->ignores_blocks)
        return UNKNOWN_FROM_REPORTS | UNKNOWN_SEGMENTS;
    unsigned unknown = tracker.names_pools ? 0 : UNKNOWN_POOLS;
    if (!pool_segments_are_known(key))
        unknown |= UNKNOWN_SEGMENTS;
    return unknown;
}

RARE void tracker_warn(void) {
    if (tracker.problem)
        recorder_note(
            "PyTorch's tensors are recorded without their asked-for sizes, streams, private pools and completed "
            "frees, so `whatif` can only estimate: %s.",
            tracker.problem);
}

/* ---- Attaching ---- */

static enum tracker_state try_to_attach(void) {
    if (!recorder_backend_chosen("torch"))
        return TRACKER_OFF;
    switch (allocator_find()) {
    case ALLOCATOR_NOT_STARTED:
        return TRACKER_WAITING;
    case ALLOCATOR_STRIPPED:
        tracker.problem = "the library of its allocator has no symbol table. PyTorch's own wheels keep theirs";
        return TRACKER_OFF;
    case ALLOCATOR_READY:
        break;
    default:
        tracker.problem = "memprof does not know this allocator. If it is PyTorch's own, upgrade memprof";
        return TRACKER_OFF;
    }
    tracker.kind = loader_has("libc10_hip.so") ? DEVICE_HIP : DEVICE_CUDA;
    tracker.names_pools = allocator_names_pools();
    pool_limits_start(tracker.kind);
    pool_segments_start(tracker.kind);
    allocator_listen(on_event);
    return TRACKER_ATTACHED;
}

/* Other threads wait here, or their first tensors would come before the tracker. */
NOT_INLINED void tracker_attach(void) {
    if (tracker.state != TRACKER_WAITING)
        return;
    KEEP_ERRNO;
    pthread_mutex_lock(&tracker.attaching);
    enum tracker_state waiting = TRACKER_WAITING;
    if (tracker.state == TRACKER_WAITING)
        atomic_compare_exchange_strong(&tracker.state, &waiting, try_to_attach());
    pthread_mutex_unlock(&tracker.attaching);
}

bool tracker_is_attached(void) {
    return tracker.state == TRACKER_ATTACHED;
}

/* ---- A job that was running before the hooks came ---- */

bool tracker_has_started(void) {
    return tracker.state != TRACKER_WAITING;
}

void tracker_wake(void) {
    pool_segments_await_list();
    pthread_mutex_lock(&tracker.attaching);
    bool has_library = loader_has("libc10_cuda.so") || loader_has("libc10_hip.so");
    bool can_attach = tracker.state == TRACKER_WAITING && has_library && allocator_find() != ALLOCATOR_NOT_STARTED;
    pthread_mutex_unlock(&tracker.attaching);
    if (!can_attach)
        return;
    /* The allocator says that it has started when it is only half-way, and needs microseconds for the rest. */
    clock_sleep_ns(20 * NS_PER_MS);
    tracker_attach();
}

void tracker_list_begins(void) {
    is_listing = true;
}

void tracker_add_earlier_segment(const struct trace_entry *segment) {
    if (!tracker_is_attached())
        return;
    struct trace_entry copy = {0};
    copy_entry(&copy, segment);
    pool_segments_follow(&copy);
}

void tracker_list_ends(bool is_whole) {
    pool_segments_end_list(is_whole || !tracker_has_started());
}

/* A child cannot use its parent's GPU. All that it does is free the tensors that it has inherited. */
void tracker_forked(void) {
    tracker.attaching = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (tracker.state == TRACKER_ATTACHED)
        tracker.state = TRACKER_OFF;
    backlog_forked();
    pool_names_forked();
}
