#include "capture/backends/cuda/earlier.h"

#include "capture/backends/cuda/nvml.h"
#include "capture/backends/cuda/vendor.h"
#include "capture/recorder/late.h"

static bool has_primary_context(int device) {
    unsigned flags;
    int is_active = 0;
    return cuda.cuDevicePrimaryCtxGetState &&
           cuda.cuDevicePrimaryCtxGetState(device, &flags, &is_active) == CUDA_SUCCESS && is_active;
}

void cuda_note_earlier_memory(void) {
    CUDA_RELAXED_CAPTURE;
    int count;
    /* This fails until the program has started the driver. */
    if (!cuda.cuDeviceGetCount || cuda.cuDeviceGetCount(&count) != CUDA_SUCCESS)
        return;
    for (int device = 0; device < LESSER(count, SPOOL_MAX_DEVICES); device++) {
        bool is_in_use = has_primary_context(device);
        uint64_t bytes = nvml_own_bytes(cuda_uuid_of(device).text, is_in_use);
        if (!bytes && !is_in_use)
            continue;
        recorder_note_past(DEVICE_CUDA, false);
        gpu_introduce(&cuda_vendor, device);
        recorder_note_earlier_memory((struct device_key){DEVICE_CUDA, device}, bytes);
    }
}
