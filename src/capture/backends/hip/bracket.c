#include "capture/backends/hip/bracket.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/backends/hip/vendor.h"

#define STREAM_PER_THREAD ((void *)2)

struct hip_call {
    struct hip_request request;
    struct gpu_call memory;
    uint32_t correlation;
    int device; /* of its work; negative if it queues none that we record */
};

static THREAD_LOCAL struct hip_call *current;

atomic_bool hip_has_profiler;
const char *_Atomic hip_why_untimed =
    MEMPROF_ROCPROFILER
        ? "They need ROCprofiler-SDK, from ROCm 6.2 or later, and it did not start."
        : "To get them, build memprof from source where ROCprofiler-SDK is installed (ROCm 6.2 or later).";

bool hip_enter(struct hip_request request) {
    static atomic_int chosen = -1;
    if (chosen < 0)
        chosen = recorder_backend_chosen("hip");
    bool records_work = request.work && recorder_wants_activity();
    if (current || !chosen || !(records_work || request.memory.action))
        return false;
    current = recorder_thread_scratch(sizeof *current);
    if (!current)
        return false;
    KEEP_ERRNO;
    struct hip_call *call = current;
    if (request.work && !request.memory.stream && text_ends(request.name, "_spt"))
        request.memory.stream = STREAM_PER_THREAD;
    if (request.memory.action == GPU_CREATE)
        request.memory.device = hip_device_of_properties(request.memory.pool);
    call->request = request;
    call->correlation = 0;
    call->device = -1;
    if (records_work && !hip_vendor.is_capturing(request.memory.stream))
        call->device = hip_stream_device(request.memory.stream);
    call->memory.request = request.memory;
    gpu_enter(&hip_vendor, &call->memory);
    return true;
}

void hip_set_correlation(uint32_t correlation) {
    if (current && !current->correlation)
        current->correlation = correlation;
}

bool hip_destination(int *device, uint64_t *stream) {
    if (!current || current->device < 0)
        return false;
    *device = current->device;
    *stream = (uintptr_t)current->request.memory.stream;
    return true;
}

static void record_call(const struct hip_call *call, uint64_t end_ns) {
    static atomic_bool noted;
    const struct hip_request *request = &call->request;
    struct activity activity = {.kind = SPAN_CALL,
                                .name = request->name,
                                .start_ns = call->memory.start_ns,
                                .end_ns = end_ns,
                                .correlation = call->correlation};
    gpu_introduce(&hip_vendor, call->device);
    bool queues = request->work != SPAN_CALL || request->memory.action == GPU_LAUNCH_GRAPH;
    if (!hip_has_profiler && queues) {
        activity.untimed_work = request->work;
        activity.kernel_name = hip_kernel_name(request);
        if (!noted && !atomic_exchange(&noted, true))
            recorder_note("GPU times are missing for HIP: launches, copies and fills are counted from their calls, and "
                          "the work inside graphs is not. %s",
                          hip_why_untimed);
    }
    recorder_activity(&activity);
}

static enum gpu_outcome outcome_of(hipError_t result) {
    if (result == hipSuccess)
        return GPU_SUCCEEDED;
    return result == hipErrorOutOfMemory ? GPU_OUT_OF_MEMORY : GPU_FAILED;
}

void hip_exit(hipError_t result) {
    KEEP_ERRNO;
    struct hip_call *call = current;
    if (result == hipSuccess && call->device >= 0)
        record_call(call, clock_now_ns());
    if (call->memory.request.action)
        gpu_exit(&hip_vendor, &call->memory, outcome_of(result));
    current = NULL;
}
