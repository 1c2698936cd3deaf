/* Tells the recorder that a device's pool is PyTorch's, and what cannot be known of it. */
#pragma once

#include "capture/recorder/recorder.h"

/* Before the first tensor. */
void pool_facts_start(enum device_kind gpu_kind);
/* These two do nothing if all is as they last said. */
void pool_facts_describe(struct device_key device);
void pool_facts_describe_cpu(void);
/* At each report about a GPU, with the total that the allocator has reserved. */
void pool_facts_follow(struct device_key device, uint64_t reserved_bytes);

/* Without the tracker, segments are known only while the driver's back end sees the allocator's calls. */
void pool_facts_driver_is_seen(void);
void pool_facts_driver_is_unseen(void);

/* Forgets what it has said. `has_past` is whether the allocator took segments before the driver's calls were seen. */
void pool_facts_wake(bool has_past);
bool pool_facts_has_past(void);
