/* A simulated CUPTI. Records come only when flushed, newest first, on another thread and on the real-time clock unless
 * another is registered. A plain flush keeps back every buffer that has an unfinished record, and a forced one hands
 * those over with no times. $SIM_UNTIMED_EVERY takes the times from some kernels regardless.
 * $SIM_CUPTI_VERSION sets its version; from 130300 on it takes two subscribers that both agree to share, and then
 * refuses the calls that name no subscriber. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "cuda_private.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityAPI call;
};

enum { CALL_IDS = 1024 };

static const char *const call_names[CUPTI_CB_DOMAIN_RUNTIME_API + 1][CALL_IDS] = {
#define CALL(domain, name) [CUPTI_CB_DOMAIN_##domain##_API][CUPTI_##domain##_TRACE_CBID_##name] = #name,
#include "cuda_call_names.h"
};

/* Until it is delivered, its records have the simulated GPU's own times. */
struct buffer {
    union record *records;
    size_t size, count;
    uint64_t finished_ns;
    struct buffer *older;
};

struct activity {
    bool enabled[CUPTI_ACTIVITY_KIND_COUNT], system_thread_ids;
    bool traced_calls[CUPTI_CB_DOMAIN_RUNTIME_API + 1][CALL_IDS];
    CUpti_TimestampCallbackFunc clock;
    uint64_t clock_first_read, clock_first_read_ns;
    void *request, *complete;
    struct buffer *newest;
    size_t dropped;
};

static struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback;
    void *data;
    bool shares, enabled[CUPTI_CB_DOMAIN_SIZE][1024];
    struct activity activity;
} subscribers[2];

static struct activity process_wide;
static struct activity *const activities[] = {&process_wide, &subscribers[0].activity, &subscribers[1].activity};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, flushing = PTHREAD_MUTEX_INITIALIZER;

static bool traces_calls; /* a benchmark turns this off, to time the back end and not this file */

static uint32_t version(void) {
    return (uint32_t)sim_setting("SIM_CUPTI_VERSION", CUPTI_API_VERSION);
}

struct times {
    uint64_t start_ns, end_ns;
};

/* Gives the times that it had. */
static struct times replace_times(union record *record, struct times times) {
    struct times old;
#define REPLACE(member)                                                                                                \
    old = (struct times){record->member.start, record->member.end};                                                    \
    record->member.start = times.start_ns;                                                                             \
    record->member.end = times.end_ns;                                                                                 \
    return old
    switch (record->any.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        REPLACE(kernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        REPLACE(copy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        REPLACE(peer);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        REPLACE(fill);
    default:
        REPLACE(call);
    }
}

static bool is_call(const union record *record) {
    return record->any.kind == CUPTI_ACTIVITY_KIND_RUNTIME || record->any.kind == CUPTI_ACTIVITY_KIND_DRIVER;
}

static CUpti_CallbackDomain domain_of(CUpti_ActivityKind kind) {
    return kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
}

/* A kind of call overrides the choices that were made for single calls. */
static void enable_kind(struct activity *activity, CUpti_ActivityKind kind, bool on) {
    sim_counts[SIM_KINDS_ENABLED] += on;
    activity->enabled[kind] = on;
    if (kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER)
        memset(activity->traced_calls[domain_of(kind)], on, CALL_IDS);
}

/* NULL if the client gives none. */
static struct buffer *buffer_with_room(struct activity *activity) {
    struct buffer *buffer = activity->newest;
    if (buffer && (buffer->count + 1) * sizeof(union record) <= buffer->size)
        return buffer;
    uint8_t *records = NULL;
    size_t size = 0, most = 0;
    if (activity->request)
        ((void (*)(uint8_t **, size_t *, size_t *, void *))activity->request)(&records, &size, &most, NULL);
    if (size < sizeof(union record))
        return NULL;
    buffer = malloc(sizeof *buffer);
    *buffer = (struct buffer){.records = (union record *)records, .size = size, .older = activity->newest};
    activity->newest = buffer;
    return buffer;
}

/* The system's, which is asked for once. A child of a fork has other threads than its parent, but cannot use CUDA. */
static uint32_t thread_id(void) {
    static _Thread_local uint32_t id;
    if (!id)
        id = (uint32_t)syscall(SYS_gettid);
    return id;
}

static void add_record(union record *record, struct times times, bool drops) {
    replace_times(record, times);
    for (size_t i = 0; i < 3; i++) {
        struct activity *activity = activities[i];
        if (is_call(record) ? !activity->traced_calls[domain_of(record->any.kind)][record->call.cbid]
                            : !activity->enabled[record->any.kind])
            continue;
        sim_counts[is_call(record) ? SIM_CALL_RECORDS : SIM_WORK_RECORDS]++;
        if (is_call(record))
            record->call.threadId = activity->system_thread_ids ? thread_id() : (uint32_t)pthread_self();
        pthread_mutex_lock(&lock);
        struct buffer *buffer = drops ? NULL : buffer_with_room(activity);
        if (buffer) {
            buffer->records[buffer->count++] = *record;
            buffer->finished_ns = GREATER(buffer->finished_ns, times.end_ns);
        } else {
            activity->dropped++;
        }
        pthread_mutex_unlock(&lock);
    }
}

static void on_work(const struct sim_work *work) {
    static const uint8_t directions[] = {CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                         CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP};
    union record record;
#define WHERE .deviceId = (uint32_t)work->device, .streamId = work->stream, .correlationId = sim_correlation()
    if (work->kind == SIM_KERNEL)
        record.kernel = (CUpti_ActivityKernel10){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                 WHERE,
                                                 .name = work->name,
                                                 .gridX = work->grid[0],
                                                 .gridY = work->grid[1],
                                                 .gridZ = work->grid[2],
                                                 .blockX = work->block[0],
                                                 .blockY = work->block[1],
                                                 .blockZ = work->block[2]};
    else if (work->kind == SIM_FILL)
        record.fill = (CUpti_ActivityMemset4){CUPTI_ACTIVITY_KIND_MEMSET, WHERE, .bytes = work->bytes};
    else if (work->direction == SIM_PEER)
        record.peer =
            (CUpti_ActivityMemcpyPtoP4){CUPTI_ACTIVITY_KIND_MEMCPY2, directions[SIM_PEER], WHERE, .bytes = work->bytes};
    else
        record.copy = (CUpti_ActivityMemcpy6){CUPTI_ACTIVITY_KIND_MEMCPY, directions[work->direction], WHERE,
                                              .bytes = work->bytes};
    add_record(&record, (struct times){work->start_ns, work->end_ns}, sim_drops(work));
}

static void on_call(struct sim_call *call, CUpti_ApiCallbackSite site, CUcontext context) {
    bool is_runtime = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    bool is_traced = !call->outer_correlation && traces_calls;
    if (site == CUPTI_API_EXIT && is_traced)
        add_record(&(union record){.call = {is_runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER,
                                            call->id, .correlationId = call->correlation}},
                   (struct times){call->start_ns, sim_now_ns()}, false);
    sim_callback_depth++;
    for (size_t i = 0; i < 2; i++) {
        CUpti_CallbackData data = {site,
                                   call->name,
                                   call->parameters,
                                   &call->result,
                                   NULL,
                                   context,
                                   context ? context->id : 0,
                                   &call->subscriber_data[i],
                                   call->correlation};
        if (subscribers[i].callback && subscribers[i].enabled[call->domain][call->id])
            subscribers[i].callback(subscribers[i].data, call->domain, call->id, &data);
    }
    sim_callback_depth--;
    call->start_ns = is_traced ? sim_now_ns() : 0;
}

static void on_context(CUpti_CallbackId id, CUcontext context) {
    sim_callback_depth++;
    for (size_t i = 0; i < 2; i++)
        if (subscribers[i].callback && subscribers[i].enabled[CUPTI_CB_DOMAIN_RESOURCE][id])
            subscribers[i].callback(subscribers[i].data, CUPTI_CB_DOMAIN_RESOURCE, id,
                                    &(CUpti_ResourceData){.context = context});
    sim_callback_depth--;
}

__attribute__((constructor)) static void attach_to_driver(void) {
    sim_tracer = (struct sim_tracer){on_call, on_context};
    sim_on_work = on_work;
    traces_calls = sim_setting("SIM_TRACE_CALLS", 1);
}

static void set_clock(struct activity *activity, CUpti_TimestampCallbackFunc clock) {
    activity->clock = clock;
    activity->clock_first_read = clock();
    activity->clock_first_read_ns = sim_now_ns();
}

/* From 12.6 Update 2 until 13.1, a registered clock can leave kernels with no times. Here it does so to every
 * seventh, unless $SIM_CLOCK_WORKS is set. */
static bool loses_times(const struct activity *activity, const union record *record) {
    static atomic_uint kernels;
    bool has_bug = activity->clock && version() >= 24 && version() < 130100 && !sim_setting("SIM_CLOCK_WORKS", 0);
    uint64_t every = sim_setting("SIM_UNTIMED_EVERY", has_bug ? 7 : 0);
    return every && record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ++kernels % every == 0;
}

/* A client's clock may tick at any rate, as PyTorch's does, so times are interpolated between two readings of it. */
static void convert_times(const struct activity *activity, struct buffer *buffer) {
    uint64_t theirs = activity->clock ? activity->clock() : clock_read_ns(CLOCK_REALTIME), now_ns = sim_now_ns();
    double rate = activity->clock
                      ? (double)(theirs - activity->clock_first_read) / (double)(now_ns - activity->clock_first_read_ns)
                      : 1;
    for (union record *record = buffer->records; record < buffer->records + buffer->count; record++) {
        struct times own = replace_times(record, (struct times){0});
        if (own.end_ns <= now_ns && !loses_times(activity, record))
            replace_times(record, (struct times){theirs - (uint64_t)(rate * (double)(now_ns - own.start_ns)),
                                                 theirs - (uint64_t)(rate * (double)(now_ns - own.end_ns))});
    }
}

static void deliver_buffer(const struct activity *activity, struct buffer *buffer) {
    convert_times(activity, buffer);
    for (size_t i = 0; i < buffer->count / 2; i++) {
        union record first = buffer->records[i];
        buffer->records[i] = buffer->records[buffer->count - 1 - i];
        buffer->records[buffer->count - 1 - i] = first;
    }
    uint8_t *records = (uint8_t *)buffer->records;
    size_t used = buffer->count * sizeof(union record);
    if (activity == &process_wide)
        ((CUpti_BuffersCallbackCompleteFunc)activity->complete)(NULL, 0, records, buffer->size, used);
    else
        ((void (*)(uint8_t *, size_t, size_t, void *))activity->complete)(records, buffer->size, used, NULL);
    free(buffer);
}

/* Takes the buffers that may be delivered out of the activity's list. */
static struct buffer *take_ready(struct activity *activity, bool is_forced) {
    struct buffer *ready = NULL, **end = &ready;
    pthread_mutex_lock(&lock);
    for (struct buffer **link = &activity->newest, *buffer; (buffer = *link);) {
        if (is_forced || buffer->finished_ns <= sim_now_ns()) {
            *link = buffer->older;
            *end = buffer;
            end = &buffer->older;
        } else {
            link = &buffer->older;
        }
    }
    *end = NULL;
    pthread_mutex_unlock(&lock);
    return ready;
}

static void *deliver(void *is_forced) {
    for (size_t i = 0; i < 3; i++) {
        for (struct buffer *buffer = take_ready(activities[i], is_forced), *older; buffer; buffer = older) {
            older = buffer->older;
            deliver_buffer(activities[i], buffer);
        }
    }
    return NULL;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc callback, void *data, bool shares) {
    if (!sim_cuda_has_devices())
        return CUPTI_ERROR_UNKNOWN;
    shares &= version() >= 130300;
    size_t slot = subscribers[0].callback != NULL;
    if (subscribers[slot].callback || (subscribers[!slot].callback && !(shares && subscribers[!slot].shares)))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *out = &subscribers[slot];
    **out = (struct CUpti_Subscriber_st){callback, data, shares};
    return CUPTI_SUCCESS;
}

static CUptiResult next_record(uint8_t *buffer, size_t used, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

static void set_attribute(struct activity *activity, int attribute, const void *value) {
    if (attribute == 21)
        activity->system_thread_ids =
            *(const CUpti_ActivityThreadIdType *)value == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    else if (attribute == 22)
        set_clock(activity, *(const CUpti_TimestampCallbackFunc *)value);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    *name = domain <= CUPTI_CB_DOMAIN_RUNTIME_API && id < CALL_IDS ? call_names[domain][id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

#define PLAIN(name, parameters, ...)                                                                                   \
    CUptiResult name parameters {                                                                                      \
        (void)(__VA_ARGS__);                                                                                           \
        return CUPTI_SUCCESS;                                                                                          \
    }
#define UNSHARED(name, parameters, ...)                                                                                \
    CUptiResult name parameters {                                                                                      \
        if (subscribers[0].shares || subscribers[1].shares)                                                            \
            return CUPTI_ERROR_NOT_SUPPORTED;                                                                          \
        (void)(__VA_ARGS__);                                                                                           \
        return CUPTI_SUCCESS;                                                                                          \
    }

// clang-format off
PLAIN(cuptiGetVersion, (uint32_t *out), *out = version())
PLAIN(cuptiGetResultString, (CUptiResult result, const char **text), *text = "CUPTI_ERROR_SIMULATED")
PLAIN(cuptiUnsubscribe, (CUpti_SubscriberHandle subscriber), memset(subscriber, 0, sizeof *subscriber))
PLAIN(cuptiEnableCallback, (uint32_t on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, CUpti_CallbackId id), subscriber->enabled[domain][id] = on)
PLAIN(cuptiGetDeviceId, (CUcontext context, uint32_t *device), *device = (uint32_t)context->device)
PLAIN(cuptiGetContextId, (CUcontext context, uint32_t *id), *id = context->id)
PLAIN(cuptiGetStreamIdEx, (CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id), *id = sim_stream(stream, context->device)->id)
PLAIN(cuptiActivityFlushAll, (uint32_t flags), sim_unsafe_call(), pthread_mutex_lock(&flushing), sim_on_another_thread(deliver, (void *)(uintptr_t)flags), pthread_mutex_unlock(&flushing))
UNSHARED(cuptiSetThreadIdType, (CUpti_ActivityThreadIdType type), set_attribute(&process_wide, 21, &type))
UNSHARED(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc clock), set_clock(&process_wide, clock))
UNSHARED(cuptiActivityRegisterCallbacks, (CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete), process_wide.request = (void *)request, process_wide.complete = (void *)complete)
UNSHARED(cuptiActivityEnable, (CUpti_ActivityKind kind), enable_kind(&process_wide, kind, true))
UNSHARED(cuptiActivityDisable, (CUpti_ActivityKind kind), enable_kind(&process_wide, kind, false))
UNSHARED(cuptiActivityEnableRuntimeApi, (CUpti_CallbackId id, uint8_t on), process_wide.traced_calls[CUPTI_CB_DOMAIN_RUNTIME_API][id] = on)
UNSHARED(cuptiActivityEnableDriverApi, (CUpti_CallbackId id, uint8_t on), process_wide.traced_calls[CUPTI_CB_DOMAIN_DRIVER_API][id] = on)
UNSHARED(cuptiActivityGetNumDroppedRecords, (CUcontext context, uint32_t stream, size_t *dropped), *dropped = __atomic_exchange_n(&process_wide.dropped, 0, __ATOMIC_RELAXED))
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc callback, void *data) { return subscribe(out, callback, data, false); }
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) { return next_record(buffer, used, record); }

/* Under other names, since these are newer than some of the headers that this builds on. */
#define V2(name, ...) CUptiResult v2_##name(__VA_ARGS__) __asm__(#name "_v2"); CUptiResult v2_##name(__VA_ARGS__)
V2(cuptiSubscribe, CUpti_SubscriberHandle *out, CUpti_CallbackFunc callback, void *data, const size_t *options) { return subscribe(out, callback, data, options && options[0] > 32 && (uint8_t)options[4]); }
V2(cuptiActivitySetAttribute, CUpti_SubscriberHandle subscriber, int attribute, size_t *size, void *value) { set_attribute(&subscriber->activity, attribute, value); return CUPTI_SUCCESS; }
V2(cuptiActivityRegisterCallbacks, CUpti_SubscriberHandle subscriber, void *request, void *complete) { subscriber->activity.complete = complete; subscriber->activity.request = request; return CUPTI_SUCCESS; }
V2(cuptiActivityEnable, CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void *options) { enable_kind(&subscriber->activity, kind, true); return CUPTI_SUCCESS; }
V2(cuptiActivityDisable, CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void *options) { enable_kind(&subscriber->activity, kind, false); return CUPTI_SUCCESS; }
V2(cuptiActivityEnableRuntimeApi, CUpti_SubscriberHandle subscriber, CUpti_CallbackId id, uint8_t on) { subscriber->activity.traced_calls[CUPTI_CB_DOMAIN_RUNTIME_API][id] = on; return CUPTI_SUCCESS; }
V2(cuptiActivityEnableDriverApi, CUpti_SubscriberHandle subscriber, CUpti_CallbackId id, uint8_t on) { subscriber->activity.traced_calls[CUPTI_CB_DOMAIN_DRIVER_API][id] = on; return CUPTI_SUCCESS; }
V2(cuptiActivityGetNextRecord, CUpti_SubscriberHandle subscriber, uint8_t *buffer, size_t used, CUpti_Activity **record) { return next_record(buffer, used, record); }
V2(cuptiActivityGetNumDroppedRecords, CUpti_SubscriberHandle subscriber, CUcontext context, uint32_t stream, size_t *dropped) { *dropped = __atomic_exchange_n(&subscriber->activity.dropped, 0, __ATOMIC_RELAXED); return CUPTI_SUCCESS; }

/* PyTorch's profiler calls these. It gets its kernels all the same, though not joined to its operators. */
#define IGNORED(name) CUptiResult ignored_##name(void) __asm__(#name); CUptiResult ignored_##name(void) { return CUPTI_SUCCESS; }
IGNORED(cuptiEnableDomain) IGNORED(cuptiFinalize) IGNORED(cuptiActivitySetAttribute) IGNORED(cuptiActivityEnableCudaEventDeviceTimestamps)
IGNORED(cuptiActivityPushExternalCorrelationId) IGNORED(cuptiActivityPopExternalCorrelationId)
    // clang-format on
    // NOLINTEND(misc-unused-parameters)
