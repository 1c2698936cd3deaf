/* CUPTI's activity records: kernels, copies, fills and the calls behind them. They come late, out of order and on
 * CUPTI's thread. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/backends/cuda/cuda_backend.h"

enum { BUFFER_BYTES = 1 << 20, MAX_CALL_ID = 2048, ATTRIBUTE_THREAD_ID_TYPE = 21, ATTRIBUTE_CLOCK = 22 };

/* Each release names its records anew, but from 12.0 to 13.5 has only added members at their ends. These are the
 * oldest forms that have what we read. */
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 fill_record;

static bool layouts_are_known(uint32_t version) {
    return (version >= 18 && version <= 28) || (version >= 130000 && version < 130600);
}

/* CONCURRENT_KERNEL, since KERNEL would run the program's kernels one at a time. Both kinds of call, since a kernel
 * is joined to only one of them. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
                                           CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER};

static atomic_bool is_ours, is_enabled, uses_our_clock;

/* The callback cannot be taken back, so once we have yielded it gives CUPTI's default clock. */
static uint64_t CUPTIAPI read_clock(void) {
    return clock_read_ns(uses_our_clock ? CLOCK_MONOTONIC : CLOCK_REALTIME);
}

/* NULL for the many calls that queue no work and do not wait for any. */
static const char *call_name(bool is_runtime, CUpti_CallbackId id) {
    static const char *const telling[] = {"Launch", "Memcpy", "Memset", "Synchronize", NULL};
    static const char *_Atomic names[2][MAX_CALL_ID];
    if (id >= MAX_CALL_ID)
        return NULL;
    if (!names[is_runtime][id]) {
        const char *name = "";
        cupti.cuptiGetCallbackName(is_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
        /* The runtime's names end with the release that added them, as in cudaLaunchKernel_v7000. */
        const char *suffix = name ? strstr(name, "_v") : NULL;
        char *plain =
            name && text_has_any(name, telling) ? strndup(name, suffix ? (size_t)(suffix - name) : strlen(name)) : NULL;
        names[is_runtime][id] = plain ? plain : "";
    }
    return names[is_runtime][id][0] ? names[is_runtime][id] : NULL;
}

static const char *copy_name(uint8_t kind) {
    static const char *const names[] = {"Memcpy",      "Memcpy HtoD", "Memcpy DtoH", "Memcpy HtoA",
                                        "Memcpy AtoH", "Memcpy AtoA", "Memcpy AtoD", "Memcpy DtoA",
                                        "Memcpy DtoD", "Memcpy HtoH", "Memcpy PtoP"};
    return names[kind < COUNT_OF(names) ? kind : 0];
}

#define GPU_WORK(record)                                                                                               \
    .start_ns = (record)->start, .end_ns = (record)->end, .device = {DEVICE_CUDA, (int)(record)->deviceId},            \
    .lane = (record)->streamId, .correlation = (record)->correlationId

static void read_record(const CUpti_Activity *record) {
    const kernel_record *kernel = (const void *)record;
    const copy_record *copy = (const void *)record;
    const peer_copy_record *peer = (const void *)record;
    const fill_record *fill = (const void *)record;
    const CUpti_ActivityAPI *call = (const void *)record;
    struct activity activity;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        activity = (struct activity){SPAN_KERNEL, kernel->name ? kernel->name : "kernel", GPU_WORK(kernel),
                                     .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                                     .block = {kernel->blockX, kernel->blockY, kernel->blockZ}};
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        activity = (struct activity){SPAN_COPY, copy_name(copy->copyKind), GPU_WORK(copy), .bytes = copy->bytes};
        activity.correlation = copy->runtimeCorrelationId ? copy->runtimeCorrelationId : copy->correlationId;
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        activity = (struct activity){SPAN_COPY, copy_name(peer->copyKind), GPU_WORK(peer), .bytes = peer->bytes};
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        activity = (struct activity){SPAN_FILL, "Memset", GPU_WORK(fill), .bytes = fill->bytes};
        break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
        activity =
            (struct activity){SPAN_CALL,           call_name(record->kind == CUPTI_ACTIVITY_KIND_RUNTIME, call->cbid),
                              call->start,         call->end,
                              call->correlationId, .lane = call->threadId};
        break;
    default:
        return;
    }
    /* A forced flush hands over work that has not ended, with no times. */
    if (activity.name && activity.start_ns && activity.end_ns >= activity.start_ns)
        recorder_activity(&activity);
    else if (activity.kind != SPAN_CALL)
        recorder_lose(LOST_ACTIVITY, 1);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records, void *info) {
    (void)info;
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void count_dropped(CUcontext context, uint32_t stream) {
    size_t dropped = 0;
    if (cupti.is_shared)
        cupti.shared.dropped(cupti.subscriber, context, stream, &dropped);
    else
        cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped)
        recorder_lose(LOST_ACTIVITY, dropped);
}

static void take_buffer(uint8_t *buffer, size_t size, size_t used, void *info) {
    (void)size;
    (void)info;
    KEEP_ERRNO;
    for (CUpti_Activity *record = NULL;
         used && (cupti.is_shared ? cupti.shared.next_record(cupti.subscriber, buffer, used, &record)
                                  : cupti.cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS;)
        read_record(record);
    free(buffer);
    count_dropped(NULL, 0);
}

static void CUPTIAPI give_unshared(uint8_t **buffer, size_t *size, size_t *most_records) {
    give_buffer(buffer, size, most_records, NULL);
}

static void CUPTIAPI take_unshared(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    take_buffer(buffer, size, used, NULL);
    if (context)
        count_dropped(context, stream);
}

void cuda_activity_flush(void) {
    if (is_ours)
        cupti.cuptiActivityFlushAll(0);
}

/* CUPTI's own periodic flush delivers only full buffers. */
static void flush_on_timer(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (cuda.cuThreadExchangeStreamCaptureMode)
        cuda.cuThreadExchangeStreamCaptureMode(&mode);
    cuda_activity_flush();
}

static void flush_at_exit(void) {
    if (!is_ours)
        return;
    gpu_stop_flusher();
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void cuda_activity_enable(bool on) {
    if (!is_ours || atomic_exchange(&is_enabled, on) == on)
        return;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        CUptiResult result = cupti.is_shared
                                 ? (on ? cupti.shared.enable : cupti.shared.disable)(cupti.subscriber, kinds[i], NULL)
                                 : (on ? cupti.cuptiActivityEnable : cupti.cuptiActivityDisable)(kinds[i]);
        if (on && !i && result != CUPTI_SUCCESS)
            recorder_note("CUDA's kernels are not recorded: CUPTI refused with error %d. Memory is.", result);
    }
    if (on)
        gpu_start_flusher(flush_on_timer);
}

static bool set_up(void) {
    if (!cupti.is_shared)
        return cupti.cuptiActivityRegisterTimestampCallback(read_clock) == CUPTI_SUCCESS &&
               cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) == CUPTI_SUCCESS &&
               cupti.cuptiActivityRegisterCallbacks(give_unshared, take_unshared) == CUPTI_SUCCESS;
    CUpti_TimestampCallbackFunc clock = read_clock;
    CUpti_ActivityThreadIdType type = CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return cupti.shared.set(cupti.subscriber, ATTRIBUTE_CLOCK, &(size_t){sizeof clock}, (void *)&clock) ==
               CUPTI_SUCCESS &&
           cupti.shared.set(cupti.subscriber, ATTRIBUTE_THREAD_ID_TYPE, &(size_t){sizeof type}, &type) ==
               CUPTI_SUCCESS &&
           cupti.shared.register_buffers(cupti.subscriber, give_buffer, take_buffer) == CUPTI_SUCCESS;
}

static atomic_bool is_taken; /* by a profiler of the program's that did not subscribe */

void cuda_activity_claim(void) {
    static atomic_bool flushes_at_exit;
    if (!layouts_are_known(cupti.version)) {
        recorder_note("CUDA's kernels and copies are not recorded: this memprof does not know the records of CUPTI "
                      "version %u. Memory is. Upgrade memprof, or set MEMPROF_CUPTI to a CUPTI from 12.0 to 13.5.",
                      cupti.version);
        return;
    }
    is_ours = uses_our_clock = !is_taken;
    if (is_ours && !set_up())
        is_ours = uses_our_clock = false;
    if (!is_ours)
        recorder_note(
            "CUDA's kernels and copies are not recorded: CUPTI's activity is in use, or would not start. Memory is.");
    else if (!atomic_exchange(&flushes_at_exit, true))
        atexit(flush_at_exit);
    cuda_activity_enable(recorder_is_recording());
}

bool cuda_activity_yield(bool for_good) {
    is_taken = is_taken || for_good;
    if (!is_ours)
        return false;
    cuda_activity_enable(false);
    flush_at_exit();
    if (!cupti.is_shared)
        cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
    is_ours = uses_our_clock = false;
    return true;
}

void cuda_activity_abandon(void) {
    is_ours = is_enabled = false;
}
