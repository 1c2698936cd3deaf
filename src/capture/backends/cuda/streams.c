#include "capture/backends/cuda/streams.h"

#include "base/hash.h"
#include "base/text.h"

enum { MAX_CAPTURES = 64, KNOWN_POOLS = 64 };
enum meaning { MEANS_NOTHING, BEGINS_CAPTURE, ENDS_CAPTURE, MAY_CHANGE_POOL };

/* By the start of their names, since each has twins and new releases add more. A capture's stream is its first
 * parameter. */
static const struct {
    const char *prefix;
    enum meaning meaning;
} watched[] = {
    {"cuStreamBeginCapture", BEGINS_CAPTURE}, {"cuStreamBeginRecapture", BEGINS_CAPTURE},
    {"cuStreamEndCapture", ENDS_CAPTURE},     {"cuStreamDestroy", MAY_CHANGE_POOL},
    {"cuDeviceSetMemPool", MAY_CHANGE_POOL},  {"cuMemSetMemPool", MAY_CHANGE_POOL},
    {"cuMemPoolDestroy", MAY_CHANGE_POOL},
};

struct capture {
    void *stream;
    pthread_t thread;
};

struct known_pool {
    CUcontext context; /* NULL in a free slot */
    void *stream, *named_pool;
    void *pool;
    int device;
};

static struct streams {
    pthread_mutex_t lock;
    uint8_t meanings[CUPTI_MAX_CALL_ID];
    struct capture captures[MAX_CAPTURES];
    atomic_size_t capture_count;
    atomic_bool may_miss_captures;
    struct known_pool pools[KNOWN_POOLS];
} streams = {.lock = PTHREAD_MUTEX_INITIALIZER};

void cuda_streams_watch(bool is_late) {
    bool sees_captures = false;
    for (CUpti_CallbackId id = 1; id < CUPTI_MAX_CALL_ID; id++) {
        const char *name = cuda_call_name(CUPTI_CB_DOMAIN_DRIVER_API, id);
        for (size_t i = 0; name && i < COUNT_OF(watched); i++) {
            if (text_starts(name, watched[i].prefix) &&
                cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS) {
                streams.meanings[id] = watched[i].meaning;
                sees_captures |= watched[i].meaning == BEGINS_CAPTURE;
            }
        }
    }
    streams.may_miss_captures = is_late || !sees_captures;
}

static void add_capture(struct capture capture) {
    if (streams.capture_count < MAX_CAPTURES)
        streams.captures[streams.capture_count++] = capture;
    else
        streams.may_miss_captures = true;
}

static void remove_capture(struct capture capture) {
    /* The default stream's handle means another stream in each thread. */
    bool is_default = !capture.stream || capture.stream == CU_STREAM_PER_THREAD;
    for (size_t i = 0; i < streams.capture_count; i++) {
        const struct capture *open = &streams.captures[i];
        if (open->stream == capture.stream && (!is_default || pthread_equal(open->thread, capture.thread))) {
            streams.captures[i] = streams.captures[--streams.capture_count];
            return;
        }
    }
}

void cuda_streams_notice(CUpti_CallbackId id, const CUpti_CallbackData *data) {
    enum meaning meaning = id < CUPTI_MAX_CALL_ID ? streams.meanings[id] : MEANS_NOTHING;
    if (meaning == MEANS_NOTHING || data->callbackSite != CUPTI_API_EXIT)
        return;
    if (meaning == MAY_CHANGE_POOL) {
        cuda_streams_forget_pools();
        return;
    }
    CUresult result = *(const CUresult *)data->functionReturnValue;
    struct capture capture = {*(void *const *)data->functionParams, pthread_self()};
    pthread_mutex_lock(&streams.lock);
    if (meaning == BEGINS_CAPTURE && result == CUDA_SUCCESS)
        add_capture(capture);
    else if (meaning == ENDS_CAPTURE && result != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
        remove_capture(capture);
    pthread_mutex_unlock(&streams.lock);
}

bool cuda_any_stream_may_capture(void) {
    return streams.capture_count || streams.may_miss_captures;
}

bool cuda_stream_seems_to_capture(void *stream) {
    bool seems = false;
    pthread_mutex_lock(&streams.lock);
    for (const struct capture *open = streams.captures; open < streams.captures + streams.capture_count; open++)
        seems |=
            (open->stream == stream && stream != CU_STREAM_PER_THREAD) || pthread_equal(open->thread, pthread_self());
    pthread_mutex_unlock(&streams.lock);
    return seems;
}

static struct known_pool *slot_for(CUcontext context, const struct gpu_request *request) {
    uint64_t hash = hash_step(hash_step((uintptr_t)context, (uintptr_t)request->stream), (uintptr_t)request->pool);
    return &streams.pools[hash % KNOWN_POOLS];
}

bool cuda_streams_find_pool(CUcontext context, struct gpu_request *request) {
    pthread_mutex_lock(&streams.lock);
    struct known_pool known = *slot_for(context, request);
    pthread_mutex_unlock(&streams.lock);
    if (!known.context || known.context != context || known.stream != request->stream ||
        known.named_pool != request->pool)
        return false;
    request->pool = known.pool;
    request->device = known.device;
    return true;
}

void cuda_streams_keep_pool(CUcontext context, const struct gpu_request *asked, const struct gpu_request *located) {
    pthread_mutex_lock(&streams.lock);
    *slot_for(context, asked) = (struct known_pool){.context = context,
                                                    .stream = asked->stream,
                                                    .named_pool = asked->pool,
                                                    .pool = located->pool,
                                                    .device = located->device};
    pthread_mutex_unlock(&streams.lock);
}

void cuda_streams_forget_pools(void) {
    pthread_mutex_lock(&streams.lock);
    memset(streams.pools, 0, sizeof streams.pools);
    pthread_mutex_unlock(&streams.lock);
}

void cuda_streams_forked(void) {
    streams = (struct streams){.lock = PTHREAD_MUTEX_INITIALIZER};
}
