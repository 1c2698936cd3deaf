#include "capture/backends/cuda/activity.h"

#include <stdlib.h>

#include "base/clock.h"
#include "capture/backends/cuda/buffers.h"
#include "capture/backends/cuda/libraries.h"
#include "capture/backends/cuda/records.h"
#include "capture/backends/gpu/flusher.h"

enum { ATTRIBUTE_THREAD_ID_TYPE = 21 };

/* We never synchronize for the program, which could break its capture or wait for ever on a collective. */
#define LONGEST_WAIT_NS (500 * NS_PER_MS)

/* CONCURRENT_KERNEL, since KERNEL would run the program's kernels one at a time. Both kinds of call, since a kernel
 * is joined to only one of them. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
                                           CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER};

static struct activity_state {
    pthread_mutex_t switching;
    atomic_bool is_ours, is_started, is_tracing;
    atomic_bool is_taken; /* by a profiler of the program's that did not subscribe */
    uint64_t reported_withheld_ns;
} state = {.switching = PTHREAD_MUTEX_INITIALIZER};

static CUptiResult switch_kind(CUpti_ActivityKind kind, bool on) {
    if (cupti.is_shared)
        return on ? cupti.shared.enable(cupti.subscriber, kind, NULL)
                  : cupti.shared.disable(cupti.subscriber, kind, NULL);
    return on ? cupti.cuptiActivityEnable(kind) : cupti.cuptiActivityDisable(kind);
}

static void leave_out_call(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    if (cupti.is_shared) {
        if (!cupti.shared.enable_runtime_call || !cupti.shared.enable_driver_call)
            return;
        if (is_runtime)
            cupti.shared.enable_runtime_call(cupti.subscriber, id, false);
        else
            cupti.shared.enable_driver_call(cupti.subscriber, id, false);
    } else if (cupti.enable_runtime_call && cupti.enable_driver_call) {
        if (is_runtime)
            cupti.enable_runtime_call(id, false);
        else
            cupti.enable_driver_call(id, false);
    }
}

/* PyTorch makes several calls such as cudaGetDevice for each launch. Whoever next enables a kind undoes this. */
static void leave_out_calls(CUpti_CallbackDomain domain) {
    for (CUpti_CallbackId id = 1; id < CUPTI_MAX_CALL_ID; id++)
        if (cuda_call_name(domain, id) && !cuda_call_is_kept(domain, id))
            leave_out_call(domain, id);
}

static void switch_tracing(bool on) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        CUptiResult result = switch_kind(kinds[i], on);
        if (on && kinds[i] == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && result != CUPTI_SUCCESS)
            recorder_note("CUDA's kernels are not recorded: CUPTI refused with error %d. Memory is.", result);
    }
    if (on) {
        leave_out_calls(CUPTI_CB_DOMAIN_RUNTIME_API);
        leave_out_calls(CUPTI_CB_DOMAIN_DRIVER_API);
    }
    state.is_tracing = on;
}

/* Tracing costs the program time, so it is on only in and just before a window. */
static void follow_windows(void) {
    pthread_mutex_lock(&state.switching);
    bool is_wanted = state.is_started && recorder_expects_activity(2 * TRACE_POLL_NS);
    if (state.is_ours && is_wanted != state.is_tracing)
        switch_tracing(is_wanted);
    pthread_mutex_unlock(&state.switching);
}

/* A window of steps can open between two polls. Closing is left to the poll, to keep that off the program's thread. */
static void on_step(void) {
    if (state.is_ours && !state.is_tracing) {
        CUDA_RELAXED_CAPTURE;
        follow_windows();
    }
}

/* A plain flush gives only the buffers whose records are all finished. Gives the time since which CUPTI has
 * held the oldest of the others, or 0. */
static uint64_t collect(uint32_t flags) {
    cupti.cuptiActivityFlushAll(flags);
    pthread_mutex_lock(&state.switching);
    uint64_t held_since_ns = cuda_buffers_held_since_ns();
    if (held_since_ns || state.reported_withheld_ns)
        recorder_activity_withheld(held_since_ns);
    state.reported_withheld_ns = held_since_ns;
    pthread_mutex_unlock(&state.switching);
    return held_since_ns;
}

/* CUPTI's own periodic flush delivers only full buffers. */
static void poll_cupti(void) {
    CUDA_RELAXED_CAPTURE;
    follow_windows();
    if (state.is_ours)
        collect(0);
}

void cuda_activity_flush(void) {
    if (!state.is_ours)
        return;
    CUDA_RELAXED_CAPTURE;
    uint64_t start_ns = clock_now_ns();
    for (uint64_t held_since_ns = collect(0); held_since_ns && held_since_ns <= start_ns; held_since_ns = collect(0)) {
        if (clock_now_ns() - start_ns > LONGEST_WAIT_NS) {
            collect(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
            return;
        }
        clock_sleep_ns(NS_PER_MS);
    }
}

void cuda_activity_start(void) {
    if (!state.is_ours)
        return;
    state.is_started = true;
    follow_windows();
    gpu_start_flusher(poll_cupti);
}

void cuda_activity_stop(void) {
    state.is_started = false;
    follow_windows();
}

/* Leaves CUPTI with no buffer of ours. */
static void finish(void) {
    if (!state.is_ours)
        return;
    gpu_stop_flusher();
    cuda_activity_flush();
    cuda_activity_stop();
    collect(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static bool set_thread_ids(CUpti_ActivityThreadIdType type) {
    if (cupti.is_shared)
        return cupti.shared.set(cupti.subscriber, ATTRIBUTE_THREAD_ID_TYPE, &(size_t){sizeof type}, &type) ==
               CUPTI_SUCCESS;
    return cupti.cuptiSetThreadIdType(type) == CUPTI_SUCCESS;
}

void cuda_activity_claim(void) {
    static atomic_bool finishes_at_exit;
    if (recorder_choices()->no_kernels)
        return;
    if (!cuda_records_are_known(cupti.version)) {
        recorder_note("CUDA's kernels and copies are not recorded: this memprof does not know the records of CUPTI "
                      "version %u. Memory is. Upgrade memprof, or set MEMPROF_CUPTI to a CUPTI from 12.0 to 13.5.",
                      cupti.version);
        return;
    }
    state.is_ours = !state.is_taken && set_thread_ids(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) && cuda_buffers_register();
    if (!state.is_ours) {
        recorder_note(
            "CUDA's kernels and copies are not recorded: CUPTI's activity is in use, or would not start. Memory is.");
        return;
    }
    if (!atomic_exchange(&finishes_at_exit, true))
        atexit(finish);
    recorder_listen_for_steps(on_step);
    if (recorder_is_recording())
        cuda_activity_start();
}

bool cuda_activity_yield(bool for_good) {
    if (for_good)
        state.is_taken = true;
    if (!state.is_ours)
        return false;
    finish();
    if (!cupti.is_shared)
        set_thread_ids(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
    state.is_ours = false;
    return true;
}

void cuda_activity_abandon(void) {
    state.is_ours = false;
}

void cuda_activity_forked(void) {
    state = (struct activity_state){.switching = PTHREAD_MUTEX_INITIALIZER};
    cuda_buffers_forked();
}
