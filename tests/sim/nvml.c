/* A simulated NVML: this process, and another that holds $SIM_OTHERS_MIB. */
#include <nvml.h>
#include <string.h>
#include <unistd.h>

#include "gpu.h"

nvmlReturn_t nvmlInit_v2(void) {
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    *count = sim_has_devices() ? SIM_DEVICES : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    memset(device, 1, sizeof *device);
    return strcmp(uuid, "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0") == 0 ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *processes) {
    (void)device;
    processes[0] = (nvmlProcessInfo_t){(unsigned)getpid(), sim_total_bytes() - sim_free_bytes(0) - sim_others_bytes()};
    processes[1] = (nvmlProcessInfo_t){SIM_OTHER_PID, sim_others_bytes()};
    *count = sim_others_bytes() ? 2 : 1;
    return NVML_SUCCESS;
}

/* PyTorch asks these when it words its own error. */
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *bus, nvmlDevice_t *device) {
    (void)bus;
    memset(device, 1, sizeof *device);
    return NVML_SUCCESS;
}

nvmlReturn_t not_simulated(void) {
    return NVML_ERROR_NOT_SUPPORTED;
}

#define ABSENT(name) nvmlReturn_t absent_##name(void) __asm__(#name) __attribute__((alias("not_simulated")))
ABSENT(nvmlDeviceGetNvLinkRemoteDeviceType);
ABSENT(nvmlDeviceGetNvLinkRemotePciInfo_v2);
ABSENT(nvmlSystemGetCudaDriverVersion_v2);

/* PyTorch asks this for expandable segments, and prints a warning if the call fails. */
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *fabric) {
    (void)device;
    fabric->state = NVML_GPU_FABRIC_STATE_NOT_SUPPORTED;
    return NVML_SUCCESS;
}

#undef nvmlDeviceGetComputeRunningProcesses
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count,
                                                  nvmlProcessInfo_v1_t *processes) {
    (void)device, (void)processes;
    *count = 0;
    return NVML_SUCCESS;
}
