/* How much of a device PyTorch's allocator may take. Each call for a device needs the allocator's lock of that one. */
#pragma once

#include "capture/recorder/recorder.h"

/* Before any other call. */
void pool_limits_start(enum device_kind kind);
/* For when the allocator is about to need, or has just needed, more of the device. */
void pool_limits_read(struct device_key device);
/* The device's size, or 0 if no reading has found it. */
uint64_t pool_limits_total_bytes(struct device_key device);
