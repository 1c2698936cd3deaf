/* What the simulated HIP runtime, ROCTX and ROCprofiler-SDK share. */
#pragma once

#include <rocprofiler-sdk/rocprofiler.h>

#include "gpu.h"

struct sim_traced {
    rocprofiler_callback_tracing_kind_t kind;
    int operation;
    void *payload;
    uint64_t correlation, outer_correlation;
    rocprofiler_user_data_t tool_data;
};

/* The runtime's table. The SDK fills it at the runtime's first call, if the process has a tool. */
struct sim_sdk {
    void (*enter)(struct sim_traced *call);
    void (*exit)(struct sim_traced *call);
    void (*add_kernel)(const char *name);
};

int rocprofiler_register_library_api_table(const char *name, void *import, uint32_t version, void **tables,
                                           uint64_t table_count, void *identifier);
int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t table_count);

/* X(name) for each call that the simulated runtime traces. */
// clang-format off
#define SIM_HIP_TRACED(X) \
    X(hipMalloc) X(hipMallocManaged) X(hipMallocPitch) X(hipFree) X(hipHostMalloc) X(hipHostFree) X(hipHostRegister) \
    X(hipHostUnregister) X(hipMallocArray) X(hipFreeArray) X(hipMallocMipmappedArray) X(hipFreeMipmappedArray) \
    X(hipMallocAsync) X(hipMallocFromPoolAsync) X(hipFreeAsync) X(hipMemPoolDestroy) X(hipDeviceGraphMemTrim) \
    X(hipMemCreate) X(hipMemRetainAllocationHandle) X(hipMemRelease) X(hipMemMap) X(hipMemUnmap) \
    X(hipGraphInstantiateWithFlags) X(hipGraphLaunch) X(hipGraphExecDestroy) X(hipStreamSynchronize) \
    X(hipDeviceSynchronize) X(hipDeviceReset) X(hipMemcpyAsync) X(hipMemsetAsync) X(hipModuleLaunchKernel) \
    X(hipLaunchKernel) X(hipGetDevice)
// clang-format on
