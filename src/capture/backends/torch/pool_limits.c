#include "capture/backends/torch/pool_limits.h"

#include "capture/backends/torch/allocator.h"
#include "capture/backends/torch/settings.h"
#include "capture/stacks/loader.h"

static struct {
    int (*get_device)(int *device, int index);
    int (*get_total_bytes)(size_t *bytes, int device);
    uint64_t total_bytes[SPOOL_MAX_DEVICES];
} limits;

/* With no CUPTI, nothing else learns the size of the device. HIP's back end always does. */
void pool_limits_start(enum device_kind kind) {
    void *driver = kind == DEVICE_CUDA ? loader_find("libcuda.so") : NULL;
    if (!driver)
        return;
    limits.get_device = (__typeof__(limits.get_device))loader_symbol(driver, "cuDeviceGet");
    limits.get_total_bytes = (__typeof__(limits.get_total_bytes))loader_symbol(driver, "cuDeviceTotalMem_v2");
}

void pool_limits_read(struct device_key device) {
    KEEP_ERRNO;
    torch_settings_set_fraction(device, allocator_memory_fraction(device.index));
    int handle;
    size_t total_bytes;
    if (limits.total_bytes[device.index] || !limits.get_device || !limits.get_total_bytes ||
        limits.get_device(&handle, device.index) != 0 || limits.get_total_bytes(&total_bytes, handle) != 0)
        return;
    limits.total_bytes[device.index] = total_bytes;
    recorder_describe_device(device, &(struct device_description){.total_bytes = total_bytes});
}

uint64_t pool_limits_total_bytes(struct device_key device) {
    return limits.total_bytes[device.index];
}
