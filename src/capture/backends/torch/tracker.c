/* The allocator tells of a block twice, under one hold of its device's lock: first in an event, with the size asked
 * for, the stream and the pool, then in a report, with the size given. So an event is only kept until its report, and
 * the block is recorded once. A device whose events and reports disagree goes back to the reports alone. */
#include "capture/backends/torch/tracker.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "capture/backends/torch/allocator.h"
#include "capture/backends/torch/backlog.h"
#include "capture/backends/torch/pool_names.h"
#include "capture/backends/torch/settings.h"
#include "capture/recorder/late.h"
#include "capture/stacks/loader.h"

#define CUDA_STREAM "_ZN3c104cuda20getCurrentCUDAStreamEa"
#define HIP_STREAM "_ZN3c103hip19getCurrentHIPStreamEa"

#define SMALL_SEGMENT_BYTES (2 * MIB)
#define MOST_SEGMENT_BYTES (UINT64_C(1) << 48)
enum { BLOCK_UNIT_BYTES = 512, NO_ACTION = -1 };

enum tracker_state { TRACKER_WAITING, TRACKER_ATTACHED, TRACKER_OFF };

static struct {
    pthread_mutex_t attaching;
    _Atomic enum tracker_state state;
    const char *_Atomic problem; /* why it is off, if that is worth a warning */
    enum device_kind kind;
    bool names_pools;
    int (*get_device)(int *device, int index);
    int (*get_total_bytes)(size_t *bytes, int device);
} tracker = {.attaching = PTHREAD_MUTEX_INITIALIZER};

/* Each is guarded by the allocator's lock of that device. */
static struct device_events {
    struct trace_entry latest; /* the event that awaits its report */
    bool is_free_complete;
    bool ignores_blocks, ignores_segments;
    uint64_t reserved_bytes, total_bytes;
    struct trace_pool_id named_pool;
    struct pool_name pool_name;
} devices[SPOOL_MAX_DEVICES];

static THREAD_LOCAL bool is_listing;

/* ---- Falling back ---- */

static RARE void stop_following_segments(struct device_key key) {
    devices[key.index].ignores_segments = true;
    recorder_remove_reported_segments(
        &(struct allocation){.device = key, .role = ROLE_SEGMENT, .size_bytes = UINT64_MAX});
}

static RARE void distrust_blocks(struct device_key key) {
    devices[key.index].ignores_blocks = true;
    stop_following_segments(key);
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

/* The allocator is about to need, or has just needed, more of the device. That is when its limits matter. */
static void read_limits(struct device_key key) {
    KEEP_ERRNO;
    torch_settings_set_fraction(key, allocator_memory_fraction(key.index));
    struct device_events *device = &devices[key.index];
    int handle;
    size_t total_bytes;
    if (device->total_bytes || !tracker.get_device || !tracker.get_total_bytes ||
        tracker.get_device(&handle, key.index) != 0 || tracker.get_total_bytes(&total_bytes, handle) != 0)
        return;
    device->total_bytes = total_bytes;
    recorder_describe_device(key, &(struct device_description){.total_bytes = total_bytes});
}

static void follow_segment(const struct trace_entry *entry) {
    struct device_key key = {tracker.kind, entry->device};
    struct device_events *device = &devices[key.index];
    if (device->ignores_segments)
        return;
    struct pool_name pool = pool_name_of(key, tracker.names_pools ? entry->pool : (struct trace_pool_id){0});
    struct allocation segment = {.device = key,
                                 .role = ROLE_SEGMENT,
                                 .address = entry->address,
                                 .size_bytes = entry->size_bytes,
                                 .stream = entry->stream,
                                 .pool = pool.text};
    if (entry->action == ACTION_SEGMENT_FREE || entry->action == ACTION_SEGMENT_UNMAP) {
        device->reserved_bytes -= segment.size_bytes;
        recorder_remove_reported_segments(&segment);
        return;
    }
    if (entry->action == ACTION_SEGMENT_MAP)
        segment.flags |= MEMORY_MAPPED;
    if (entry->size_bytes == SMALL_SEGMENT_BYTES)
        segment.flags |= MEMORY_SMALL;
    device->reserved_bytes += segment.size_bytes;
    recorder_add_reported_segment(&segment);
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
        read_limits(key);
    struct trace_entry copy = {0};
    copy_entry(&copy, entry);
    if (!backlog_takes(&copy))
        follow_segment(&copy);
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
    if (backlog_state == BACKLOG_NONE && !device->ignores_segments && device->reserved_bytes != reserved_bytes) {
        stop_following_segments(tensor->device);
        recorder_note("PyTorch's segments do not add up to the total that it reports, so only that total is recorded.");
    }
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
    read_limits(failure->device);
    failure->stream = device->latest.stream;
    if (tracker.names_pools && has_sound_pool(&device->latest))
        failure->pool = pool_of(failure->device, &device->latest);
    if (device->total_bytes && device->latest.address <= device->total_bytes) {
        failure->free_bytes = device->latest.address;
        failure->total_bytes = device->total_bytes;
    }
}

unsigned tracker_unknown(struct device_key key) {
    const struct device_events *device = &devices[key.index];
    if (device->ignores_blocks)
        return UNKNOWN_FROM_REPORTS | UNKNOWN_SEGMENTS;
    unsigned unknown = tracker.names_pools ? 0 : UNKNOWN_POOLS;
    if (device->ignores_segments || backlog_state == BACKLOG_LOST)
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

/* With no CUPTI, nothing else learns the size of the device. HIP's back end always does. */
static void find_driver(void) {
    void *driver = tracker.kind == DEVICE_CUDA ? loader_find("libcuda.so") : NULL;
    if (!driver)
        return;
    tracker.get_device = (__typeof__(tracker.get_device))loader_symbol(driver, "cuDeviceGet");
    tracker.get_total_bytes = (__typeof__(tracker.get_total_bytes))loader_symbol(driver, "cuDeviceTotalMem_v2");
}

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
    find_driver();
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
    backlog_begin();
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        devices[i].reserved_bytes = 0;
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
    if (tracker_is_attached())
        follow_segment(segment);
}

void tracker_list_ends(bool is_whole) {
    if (backlog_state == BACKLOG_NONE)
        return;
    backlog_end(is_whole || !tracker_has_started() ? follow_segment : NULL);
    for (int i = 0; backlog_state == BACKLOG_LOST && i < SPOOL_MAX_DEVICES; i++) {
        if (devices[i].reserved_bytes)
            recorder_remove_reported_segments(
                &(struct allocation){.device = {tracker.kind, i}, .role = ROLE_SEGMENT, .size_bytes = UINT64_MAX});
        devices[i].reserved_bytes = 0;
    }
}

/* A child cannot use its parent's GPU. All that it does is free the tensors that it has inherited. */
void tracker_forked(void) {
    tracker.attaching = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (tracker.state == TRACKER_ATTACHED)
        tracker.state = TRACKER_OFF;
    backlog_forked();
    pool_names_forked();
}

/* ---- The moment to attach ---- */

/* c10::Stream, which is returned in two registers. */
struct torch_stream {
    uint64_t device, id;
};

typedef struct torch_stream get_stream_function(int8_t device);

static bool is_in_library(const void *code, const char *name) {
    uint64_t start, end;
    return loader_extent_of(name, &start, &end) && (uintptr_t)code > start && (uintptr_t)code <= end;
}

/* The allocator says that it has started when it is only half-way. Its own library and Python's bindings ask for a
 * stream only when that is over, but another thread of a C++ program may ask at any time. */
static RARE bool waits_for_start(const void *caller) {
    return is_in_library(caller, "libc10_cuda.so") || is_in_library(caller, "libc10_hip.so") ||
           is_in_library(caller, "libtorch_python.so");
}

/* The allocator asks for the current stream before each allocation, and before it takes a lock. */
static struct torch_stream get_stream(get_stream_function *_Atomic *real, const void *caller, const char *name,
                                      int8_t device) {
    if (!*real) {
        KEEP_ERRNO;
        *real = (get_stream_function *)loader_real_for(caller, "libc10_", name);
    }
    get_stream_function *function = *real;
    if (!function)
        return (struct torch_stream){0};
    if (tracker.state == TRACKER_WAITING && waits_for_start(caller))
        tracker_attach();
    return function(device);
}

EXPORTED EVERY_EVENT struct torch_stream get_cuda_stream(int8_t device) __asm__(CUDA_STREAM);
struct torch_stream get_cuda_stream(int8_t device) {
    static get_stream_function *_Atomic real;
    return get_stream(&real, __builtin_return_address(0), CUDA_STREAM, device);
}

EXPORTED struct torch_stream get_hip_stream(int8_t device) __asm__(HIP_STREAM);
struct torch_stream get_hip_stream(int8_t device) {
    static get_stream_function *_Atomic real;
    return get_stream(&real, __builtin_return_address(0), HIP_STREAM, device);
}
