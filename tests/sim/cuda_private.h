/* What the simulated driver, runtime and CUPTI share, in place of the real ones' undocumented tables. */
#pragma once

#include <cupti.h>

#include "gpu.h"

struct CUctx_st {
    uint32_t id;
    int device;
    unsigned references;
};

struct sim_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    const char *name;
    const void *parameters;
    CUresult result;
    uint64_t start_ns, subscriber_data[2];
    uint32_t correlation, outer_correlation;
};

extern struct sim_tracer {
    void (*on_call)(struct sim_call *call, CUpti_ApiCallbackSite site, CUcontext context);
    void (*on_context)(CUpti_CallbackId id, CUcontext context);
} sim_tracer;

void sim_call_enter(struct sim_call *call);
void sim_call_exit(struct sim_call *call);
/* Of the call that this thread is in. A driver call inside a runtime call shares its number. */
uint32_t sim_correlation(void);
/* How many of a subscriber's callbacks this thread is inside. */
extern _Thread_local unsigned sim_callback_depth;
/* For a call that may wait for the device. As in the real driver, it spoils any capture in global mode, unless this
 * thread's mode is relaxed. */
void sim_unsafe_call(void);
bool sim_cuda_has_devices(void);
