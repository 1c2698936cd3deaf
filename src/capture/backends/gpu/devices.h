/* A vendor's devices as the recorder knows them: their descriptions, how full they are, and whose pool is growing. */
#pragma once

#include "capture/backends/gpu/gpu.h"

/* Introduces the device too. */
struct device_key gpu_device_key(const struct gpu_vendor *vendor, int device);
/* If this thread is inside a framework's allocator, makes the allocation a segment of its pool. */
void gpu_offer_to_framework(struct allocation *allocation);
/* Asks how much of the call's device is in use, if that is due. Only on the program's own thread, where the context is
 * current and cannot be destroyed under us. */
void gpu_sample_driver(const struct gpu_vendor *vendor, const struct gpu_call *call, uint64_t now_ns);
void gpu_devices_forked(void);
