/* Gets CUPTI, and gives it up to the program's own profiler. */
#include <stdio.h>

#include "capture/backends/backend.h"
#include "capture/backends/cuda/activity.h"
#include "capture/backends/cuda/callbacks.h"
#include "capture/backends/cuda/earlier.h"
#include "capture/backends/cuda/streams.h"
#include "capture/backends/machine/gpus.h"
#include "capture/stacks/loader.h"

/* Before 13.3, CUPTI gives activity to one subscriber only. */
enum { FIRST_SHARING_VERSION = 130300 };

static struct subscription {
    pthread_mutex_t lock;
    bool tried;
    bool is_in_driver_start; /* so no call of the program's can have been missed */
    atomic_bool active;
    atomic_bool is_late; /* and the memory from before has yet to be measured */
    char problem[400];
} subscription = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static void lose_cupti(const char *reason) {
    subscription.active = false;
    snprintf(subscription.problem, sizeof subscription.problem,
             "CUDA's own allocations and kernels are recorded only up to %.3f s, when %s. Their figures describe that "
             "part of the run.",
             (double)recorder_elapsed_ns() / 1e9, reason);
    recorder_note("%s", subscription.problem);
    recorder_mark("memprof lost CUPTI");
    recorder_lose_sight_of_driver();
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    (void)unused;
    KEEP_ERRNO;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        cuda_on_driver_call(id, data);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        cuda_on_resource(id, data);
    } else {
        cuda_activity_abandon();
        lose_cupti("CUPTI met a fatal error and detached itself");
    }
}

static CUptiResult subscribe_shared(void) {
    struct cupti_subscriber_options options = {.size = sizeof options, .name = "memprof", .allows_others = true};
    bool can_share = cupti.version >= FIRST_SHARING_VERSION && cupti.shared.subscribe && cupti.shared.set &&
                     cupti.shared.register_buffers && cupti.shared.enable && cupti.shared.disable &&
                     cupti.shared.next_record && cupti.shared.dropped;
    if (!can_share)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return cupti.shared.subscribe(&cupti.subscriber, on_callback, NULL, &options);
}

/* Sharing is never our own first request: it rules out the older calls for the whole process, and most profilers,
 * PyTorch's among them, use those. */
static CUptiResult subscribe(bool shares) {
    CUptiResult result = shares ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                : cupti.cuptiSubscribe(&cupti.subscriber, on_callback, NULL);
    cupti.is_shared = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (cupti.is_shared)
        result = subscribe_shared();
    if (result == CUPTI_SUCCESS && !cuda_enable_callbacks()) {
        cupti.cuptiUnsubscribe(cupti.subscriber);
        result = CUPTI_ERROR_NOT_SUPPORTED;
    }
    subscription.active = result == CUPTI_SUCCESS;
    if (subscription.active) {
        cuda_streams_watch(!subscription.is_in_driver_start);
        cuda_activity_claim();
    }
    return result;
}

static void explain(bool found, CUptiResult result) {
    const char *name = "an unknown error";
    char *problem = subscription.problem;
    if (!found) {
        snprintf(problem, sizeof subscription.problem,
                 "CUDA is not recorded: CUPTI 12 or 13 was not found. It comes with the CUDA toolkit, and with `pip "
                 "install nvidia-cuda-cupti`; set MEMPROF_CUPTI to the path of libcupti.so.");
    } else if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        snprintf(problem, sizeof subscription.problem,
                 "CUDA is not recorded: another profiler or debugger has CUPTI. Run without it, or silence this with "
                 "--backends.");
    } else {
        cupti.cuptiGetResultString(result, &name);
        snprintf(problem, sizeof subscription.problem,
                 "CUDA is not recorded: CUPTI refused with %s. It may not suit this driver; set MEMPROF_CUPTI to the "
                 "libcupti.so of the toolkit that the program uses.",
                 name);
    }
    recorder_note("%s", problem);
}

static void subscribe_to_first_that_works(void) {
    bool found = false;
    CUptiResult result = CUPTI_ERROR_NOT_INITIALIZED;
    for (size_t nth = 0; cuda_find_cupti(&nth);) {
        found = true;
        result = subscribe(false);
        if (result == CUPTI_SUCCESS || result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
            break;
    }
    /* CUPTI also refuses where there is no device, and then there is nothing to record. */
    if (result != CUPTI_SUCCESS && machine_has_nvidia_gpu())
        explain(found, result);
}

/* `driver` may be NULL. */
static const char *attach_once(void *driver, bool is_in_driver_start) {
    pthread_mutex_lock(&subscription.lock);
    subscription.is_in_driver_start = is_in_driver_start;
    if (!subscription.tried && driver) {
        subscription.tried = true;
        cuda_bind_driver(driver);
        subscribe_to_first_that_works();
    }
    subscription.is_in_driver_start = false;
    pthread_mutex_unlock(&subscription.lock);
    return subscription.problem[0] ? subscription.problem : NULL;
}

/* The driver calls this from cuInit, having loaded the library that CUDA_INJECTION64_PATH names. */
EXPORTED int InitializeInjection(void) {
    KEEP_ERRNO;
    if (recorder_backend_chosen("cuda"))
        attach_once(cuda_find_driver(), true);
    return 1;
}

static bool step_aside(void) {
    if (!subscription.active)
        return false;
    cuda_activity_yield(false);
    cupti.cuptiUnsubscribe(cupti.subscriber);
    subscription.active = false;
    return true;
}

#define REAL(name) ((__typeof__(&hook_##name))loader_real_for(__builtin_return_address(0), "libcupti.so", #name))
/* Declared under other names, since the headers of different releases disagree on them. */
#define HOOK(name, ...)                                                                                                \
    EXPORTED CUptiResult hook_##name(__VA_ARGS__) __asm__(#name);                                                      \
    CUptiResult hook_##name(__VA_ARGS__)

/* After the program's own request, for which we stepped aside. */
static void subscribe_again(CUptiResult theirs, bool they_share) {
    bool they_have_it = theirs == CUPTI_SUCCESS;
    bool has_room_for_us = !they_have_it || they_share;
    if (!has_room_for_us || subscribe(they_have_it) != CUPTI_SUCCESS)
        lose_cupti("the program's own profiler asked for CUPTI, which takes one subscriber. Turn that profiler "
                   "off to record the whole run");
}

HOOK(cuptiSubscribe, CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data) {
    __typeof__(&hook_cuptiSubscribe) real = REAL(cuptiSubscribe);
    if (!real)
        return CUPTI_ERROR_NOT_INITIALIZED;
    pthread_mutex_lock(&subscription.lock);
    bool stepped_aside = step_aside();
    CUptiResult result = real(subscriber, callback, data);
    if (stepped_aside)
        subscribe_again(result, false);
    pthread_mutex_unlock(&subscription.lock);
    return result;
}

HOOK(cuptiSubscribe_v2, CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data,
     struct cupti_subscriber_options *options) {
    __typeof__(&hook_cuptiSubscribe_v2) real = REAL(cuptiSubscribe_v2);
    if (!real)
        return CUPTI_ERROR_NOT_INITIALIZED;
    bool they_share =
        options && options->size > offsetof(struct cupti_subscriber_options, allows_others) && options->allows_others;
    pthread_mutex_lock(&subscription.lock);
    bool stepped_aside = !(they_share && cupti.is_shared) && step_aside();
    CUptiResult result = real(subscriber, callback, data, options);
    if (stepped_aside)
        subscribe_again(result, they_share);
    pthread_mutex_unlock(&subscription.lock);
    return result;
}

HOOK(cuptiFinalize, void) {
    __typeof__(&hook_cuptiFinalize) real = REAL(cuptiFinalize);
    pthread_mutex_lock(&subscription.lock);
    if (step_aside())
        lose_cupti("the program shut CUPTI down");
    pthread_mutex_unlock(&subscription.lock);
    return real ? real() : CUPTI_ERROR_NOT_INITIALIZED;
}

/* A profiler may use activity without subscribing. Its buffers and clock are the whole process's. */
#define YIELDING_HOOK(name, parameters, arguments)                                                                     \
    EXPORTED CUptiResult hook_##name parameters __asm__(#name);                                                        \
    CUptiResult hook_##name parameters {                                                                               \
        __typeof__(&hook_##name) real = REAL(name);                                                                    \
        yield_activity();                                                                                              \
        return real ? real arguments : CUPTI_ERROR_NOT_INITIALIZED;                                                    \
    }

static void yield_activity(void) {
    if (cuda_activity_yield(true)) {
        recorder_note("CUDA's kernels and copies are recorded only up to %.3f s, when the program's own profiler took "
                      "them over. Memory is recorded throughout.",
                      (double)recorder_elapsed_ns() / 1e9);
        recorder_mark("memprof lost CUPTI's activity");
    }
}

YIELDING_HOOK(cuptiActivityEnable, (CUpti_ActivityKind kind), (kind))
YIELDING_HOOK(cuptiActivityRegisterCallbacks, (void *request, void *complete), (request, complete))
YIELDING_HOOK(cuptiActivityRegisterTimestampCallback, (void *clock), (clock))

static const char *attach(void) {
    void *driver = cuda_find_driver();
    /* There is nothing to record, and with no real driver any call to CUPTI 13.2 overflows the stack. */
    if (driver && cuda_driver_is_stub(driver))
        return NULL;
    const char *problem = attach_once(driver, false);
    if (atomic_exchange(&subscription.is_late, false) && driver)
        cuda_note_earlier_memory();
    cuda_activity_start();
    return problem;
}

static void wake(void) {
    if (subscription.active)
        return;
    gpu_forget();
    cuda_streams_forget_pools();
    subscription.is_late = true;
}

/* CUPTI is then free for another profiler, and costs the program nothing. */
static void unsubscribe(void) {
    pthread_mutex_lock(&subscription.lock);
    step_aside();
    subscription.tried = false;
    subscription.problem[0] = '\0';
    pthread_mutex_unlock(&subscription.lock);
}

static void forked(void) {
    subscription.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    subscription.active = false;
    cuda_activity_forked();
    cuda_streams_forked();
    gpu_forked();
}

const struct backend cuda_backend = {.name = "cuda",
                                     .attach = attach,
                                     .stop = cuda_activity_stop,
                                     .flush = cuda_activity_flush,
                                     .wake = wake,
                                     .sleep = unsubscribe,
                                     .forked = forked,
                                     .block_address = gpu_block_address};
