#include "capture/backends/cuda/records.h"

#include <stdlib.h>

#include "base/kept.h"
#include "base/text.h"

/* Each release names its records anew, but from 12.0 to 13.5 has only added members at their ends. These are the
 * oldest forms that have what we read. */
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 fill_record;

bool cuda_records_are_known(uint32_t version) {
    return (version >= 18 && version <= 28) || (version >= 130000 && version < 130600);
}

/* NULL for the many calls that queue no work and do not wait for any. */
static const char *kept_call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    static const char *const kept[] = {"Launch", "Memcpy", "Memset", "Synchronize", NULL};
    static const char *_Atomic names[2][CUPTI_MAX_CALL_ID];
    if (id >= CUPTI_MAX_CALL_ID)
        return NULL;
    const char *_Atomic *known = &names[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id];
    if (!*known) {
        const char *name = cuda_call_name(domain, id);
        const char *plain = NULL;
        if (name && text_has_any(name, kept)) {
            /* The runtime's names end with the release that added them, as in cudaLaunchKernel_v7000. */
            const char *suffix = strstr(name, "_v");
            plain = kept_text(name, suffix ? (size_t)(suffix - name) : strlen(name));
        }
        *known = plain ? plain : "";
    }
    return (*known)[0] ? *known : NULL;
}

bool cuda_call_is_kept(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return kept_call_name(domain, id) != NULL;
}

static struct activity call_activity(CUpti_CallbackDomain domain, const CUpti_ActivityAPI *call) {
    return (struct activity){.kind = SPAN_CALL,
                             .name = kept_call_name(domain, call->cbid),
                             .start_ns = call->start,
                             .end_ns = call->end,
                             .correlation = call->correlationId,
                             .lane = call->threadId};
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

void cuda_read_record(const CUpti_Activity *record, const struct clock_bridge *clock) {
    const kernel_record *kernel = (const void *)record;
    const copy_record *copy = (const void *)record;
    const peer_copy_record *peer = (const void *)record;
    const fill_record *fill = (const void *)record;
    const CUpti_ActivityAPI *call = (const void *)record;
    struct activity activity;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        activity = (struct activity){.kind = SPAN_KERNEL,
                                     .name = kernel->name ? kernel->name : "kernel",
                                     GPU_WORK(kernel),
                                     .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                                     .block = {kernel->blockX, kernel->blockY, kernel->blockZ}};
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        activity = (struct activity){
            .kind = SPAN_COPY, .name = copy_name(copy->copyKind), GPU_WORK(copy), .bytes = copy->bytes};
        activity.correlation = copy->runtimeCorrelationId ? copy->runtimeCorrelationId : copy->correlationId;
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        activity = (struct activity){
            .kind = SPAN_COPY, .name = copy_name(peer->copyKind), GPU_WORK(peer), .bytes = peer->bytes};
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        activity = (struct activity){.kind = SPAN_FILL, .name = "Memset", GPU_WORK(fill), .bytes = fill->bytes};
        break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        activity = call_activity(CUPTI_CB_DOMAIN_RUNTIME_API, call);
        break;
    case CUPTI_ACTIVITY_KIND_DRIVER:
        activity = call_activity(CUPTI_CB_DOMAIN_DRIVER_API, call);
        break;
    default:
        return;
    }
    /* Work has no times if a forced flush came before its end, or if CUPTI had no room for them on the device. */
    bool is_timed = activity.start_ns && activity.end_ns >= activity.start_ns;
    uint64_t start_ns = clock_bridge_convert(clock, activity.start_ns);
    uint64_t duration_ns = activity.end_ns - activity.start_ns;
    /* A call that was under way as tracing began may have no true start, and then ends up before the machine's own. */
    if ((int64_t)start_ns <= 0 || duration_ns > clock->now_ns)
        is_timed = false;
    if (!activity.name || (activity.kind == SPAN_CALL && !is_timed))
        return;
    activity.start_ns = is_timed ? start_ns : 0;
    activity.end_ns = is_timed ? activity.start_ns + duration_ns : 0;
    recorder_activity(&activity);
}
