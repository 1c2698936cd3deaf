/* A CUDA program with a CUPTI profiler of its own, which must work whatever memprof does.
 * Arguments: `early` or `late`, for when it starts; then `alone`, `shares` or `activity`, for what it asks of CUPTI. */
#include <cupti.h>
#include <stdbool.h>
#include <time.h>

#include "port.h"

CUptiResult subscribe_v2(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                         const size_t *) __asm__("cuptiSubscribe_v2");

static int allocations, kernels;

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    (void)unused, (void)domain, (void)id;
    allocations += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_EXIT;
}

static void give(uint8_t **buffer, size_t *size, size_t *most) {
    *buffer = malloc(*size = MIB);
    *most = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS; kernels++) {
        EXPECT(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        EXPECT(llabs((long long)(((CUpti_ActivityKernel9 *)record)->start / 1000000000) - time(NULL)) < 100);
    }
    free(buffer);
}

static void start_profiler(const char *how) {
    CUpti_SubscriberHandle subscriber;
    bool shares = strcmp(how, "shares") == 0;
    if (strcmp(how, "activity") != 0) {
        OK(shares ? subscribe_v2(&subscriber, on_call, NULL, (size_t[]){40, 0, 0, 0, 1})
                  : cuptiSubscribe(&subscriber, on_call, NULL));
        OK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2));
    }
    if (!shares) {
        OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        OK(cuptiActivityRegisterCallbacks(give, take));
    }
}

static void work(size_t bytes) {
    void *memory = allocate(bytes);
    launch(NULL, memory);
    finish(NULL);
}

int main(int count, char **words) {
    EXPECT(count == 3);
    arguments = words + 1;
    if (strcmp(arguments[0], "early") == 0)
        start_profiler(arguments[1]);
    begin();
    work(MIB);
    if (strcmp(arguments[0], "late") == 0)
        start_profiler(arguments[1]);
    work(2 * MIB);
    cuptiActivityFlushAll(0);
    printf("%d allocations, %d kernels\n", allocations, kernels);
    return 0;
}
