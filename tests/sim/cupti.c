/* A simulated CUPTI. Records come only when flushed, newest first, on another thread and on the real-time clock unless
 * another is registered. $SIM_CUPTI_VERSION sets its version; from 130300 on it takes two subscribers that both agree
 * to share, and then refuses the calls that name no subscriber. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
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

struct pending {
    union record record;
    uint64_t start_ns, end_ns;
    struct pending *older;
};

struct activity {
    bool enabled[CUPTI_ACTIVITY_KIND_COUNT], system_thread_ids;
    CUpti_TimestampCallbackFunc clock;
    void *request, *complete;
    struct pending *newest;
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

static void add_record(const union record *record, uint64_t start_ns, uint64_t end_ns, bool drops) {
    for (size_t i = 0; i < 3; i++) {
        struct activity *activity = activities[i];
        if (!activity->enabled[record->any.kind])
            continue;
        pthread_mutex_lock(&lock);
        if (drops) {
            activity->dropped++;
        } else {
            struct pending *pending = malloc(sizeof *pending);
            *pending = (struct pending){*record, start_ns, end_ns, activity->newest};
            if (record->any.kind == CUPTI_ACTIVITY_KIND_RUNTIME || record->any.kind == CUPTI_ACTIVITY_KIND_DRIVER)
                pending->record.call.threadId =
                    activity->system_thread_ids ? (uint32_t)gettid() : (uint32_t)pthread_self();
            activity->newest = pending;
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
    add_record(&record, work->start_ns, work->end_ns, sim_drops(work));
}

static void on_call(struct sim_call *call, CUpti_ApiCallbackSite site, CUcontext context) {
    bool is_runtime = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    bool is_traced = !call->outer_correlation && traces_calls;
    if (site == CUPTI_API_EXIT && is_traced)
        add_record(&(union record){.call = {is_runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER,
                                            call->id, .correlationId = call->correlation}},
                   call->start_ns, sim_now_ns(), false);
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
    call->start_ns = is_traced ? sim_now_ns() : 0;
}

static void on_context(CUpti_CallbackId id, CUcontext context) {
    for (size_t i = 0; i < 2; i++)
        if (subscribers[i].callback && subscribers[i].enabled[CUPTI_CB_DOMAIN_RESOURCE][id])
            subscribers[i].callback(subscribers[i].data, CUPTI_CB_DOMAIN_RESOURCE, id,
                                    &(CUpti_ResourceData){.context = context});
}

__attribute__((constructor)) static void attach_to_driver(void) {
    sim_tracer = (struct sim_tracer){on_call, on_context};
    sim_on_work = on_work;
    traces_calls = sim_setting("SIM_TRACE_CALLS", 1);
}

static void set_times(union record *record, uint64_t start_ns, uint64_t end_ns) {
#define SET(member) (record->member.start = start_ns, record->member.end = end_ns)
    CUpti_ActivityKind kind = record->any.kind;
    (void)(kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? SET(kernel)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY          ? SET(copy)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY2         ? SET(peer)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET          ? SET(fill)
                                                         : SET(call));
}

/* Gives whether the buffer filled up. */
static bool deliver_buffer(struct activity *activity, bool forced) {
    uint8_t *buffer = NULL;
    size_t size = 0, most = 0, used = 0;
    ((void (*)(uint8_t **, size_t *, size_t *, void *))activity->request)(&buffer, &size, &most, NULL);
    uint64_t now_ns = sim_now_ns(),
             offset_ns = (activity->clock ? activity->clock() : clock_read_ns(CLOCK_REALTIME)) - now_ns;
    pthread_mutex_lock(&lock);
    for (struct pending **link = &activity->newest, *pending;
         (pending = *link) && used + sizeof(union record) <= size;) {
        bool has_ended = pending->end_ns <= now_ns;
        if (!has_ended && !forced) {
            link = &pending->older;
            continue;
        }
        set_times(&pending->record, has_ended ? pending->start_ns + offset_ns : 0,
                  has_ended ? pending->end_ns + offset_ns : 0);
        memcpy(buffer + used, &pending->record, sizeof pending->record);
        used += sizeof pending->record;
        *link = pending->older;
        free(pending);
    }
    pthread_mutex_unlock(&lock);
    if (activity == &process_wide)
        ((CUpti_BuffersCallbackCompleteFunc)activity->complete)(NULL, 0, buffer, size, used);
    else
        ((void (*)(uint8_t *, size_t, size_t, void *))activity->complete)(buffer, size, used, NULL);
    return size && used + sizeof(union record) > size;
}

static void *deliver(void *forced) {
    for (size_t i = 0; i < 3; i++)
        while (activities[i]->request && deliver_buffer(activities[i], forced)) {
        }
    return NULL;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc callback, void *data, bool shares) {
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
        activity->clock = *(const CUpti_TimestampCallbackFunc *)value;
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
PLAIN(cuptiGetCallbackName, (CUpti_CallbackDomain domain, uint32_t id, const char **name), *name = sim_call_name(domain, id))
PLAIN(cuptiGetDeviceId, (CUcontext context, uint32_t *device), *device = (uint32_t)context->device)
PLAIN(cuptiGetContextId, (CUcontext context, uint32_t *id), *id = context->id)
PLAIN(cuptiGetStreamIdEx, (CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id), *id = sim_stream(stream, context->device)->id)
PLAIN(cuptiActivityFlushAll, (uint32_t flags), pthread_mutex_lock(&flushing), sim_on_another_thread(deliver, (void *)(uintptr_t)flags), pthread_mutex_unlock(&flushing))
UNSHARED(cuptiSetThreadIdType, (CUpti_ActivityThreadIdType type), set_attribute(&process_wide, 21, &type))
UNSHARED(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc clock), process_wide.clock = clock)
UNSHARED(cuptiActivityRegisterCallbacks, (CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete), process_wide.request = (void *)request, process_wide.complete = (void *)complete)
UNSHARED(cuptiActivityEnable, (CUpti_ActivityKind kind), process_wide.enabled[kind] = true)
UNSHARED(cuptiActivityDisable, (CUpti_ActivityKind kind), process_wide.enabled[kind] = false)
UNSHARED(cuptiActivityGetNumDroppedRecords, (CUcontext context, uint32_t stream, size_t *dropped), *dropped = __atomic_exchange_n(&process_wide.dropped, 0, __ATOMIC_RELAXED))
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *out, CUpti_CallbackFunc callback, void *data) { return subscribe(out, callback, data, false); }
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) { return next_record(buffer, used, record); }

/* Under other names, since these are newer than some of the headers that this builds on. */
#define V2(name, ...) CUptiResult v2_##name(__VA_ARGS__) __asm__(#name "_v2"); CUptiResult v2_##name(__VA_ARGS__)
V2(cuptiSubscribe, CUpti_SubscriberHandle *out, CUpti_CallbackFunc callback, void *data, const size_t *options) { return subscribe(out, callback, data, options && options[0] > 32 && (uint8_t)options[4]); }
V2(cuptiActivitySetAttribute, CUpti_SubscriberHandle subscriber, int attribute, size_t *size, void *value) { set_attribute(&subscriber->activity, attribute, value); return CUPTI_SUCCESS; }
V2(cuptiActivityRegisterCallbacks, CUpti_SubscriberHandle subscriber, void *request, void *complete) { subscriber->activity.complete = complete; subscriber->activity.request = request; return CUPTI_SUCCESS; }
V2(cuptiActivityEnable, CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void *options) { subscriber->activity.enabled[kind] = true; return CUPTI_SUCCESS; }
V2(cuptiActivityDisable, CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void *options) { subscriber->activity.enabled[kind] = false; return CUPTI_SUCCESS; }
V2(cuptiActivityGetNextRecord, CUpti_SubscriberHandle subscriber, uint8_t *buffer, size_t used, CUpti_Activity **record) { return next_record(buffer, used, record); }
V2(cuptiActivityGetNumDroppedRecords, CUpti_SubscriberHandle subscriber, CUcontext context, uint32_t stream, size_t *dropped) { *dropped = __atomic_exchange_n(&subscriber->activity.dropped, 0, __ATOMIC_RELAXED); return CUPTI_SUCCESS; }

/* PyTorch refers to these, and the tests never make it call them. */
#define ABSENT(name) CUptiResult absent_##name(void) __asm__(#name); CUptiResult absent_##name(void) { return CUPTI_ERROR_NOT_SUPPORTED; }
ABSENT(cuptiEnableDomain) ABSENT(cuptiFinalize) ABSENT(cuptiActivitySetAttribute) ABSENT(cuptiActivityEnableDriverApi)
ABSENT(cuptiActivityEnableRuntimeApi) ABSENT(cuptiActivityEnableCudaEventDeviceTimestamps)
ABSENT(cuptiActivityPushExternalCorrelationId) ABSENT(cuptiActivityPopExternalCorrelationId)
    // clang-format on
    // NOLINTEND(misc-unused-parameters)
