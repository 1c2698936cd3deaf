/* The devices that the process has touched. A pointer to one lasts until the next reset. */
#pragma once

#include "capture/recorder/tables/device.h"
#include "capture/recorder/tables/transaction.h"

/* NULL if it has not been touched. */
struct tracked_device *devices_find(struct device_key key);
/* Adds it if it is new. NULL if there is no room for another. */
struct tracked_device *devices_get(struct store *store, struct device_key key);
uint32_t devices_count(void);
struct tracked_device *devices_at(uint32_t slot);

void devices_describe(const struct transaction *transaction, struct tracked_device *device,
                      const struct device_description *description);
/* `used_bytes` is what the driver says is in use, by everyone. */
void devices_sample(const struct transaction *transaction, struct tracked_device *device, uint64_t used_bytes);
void devices_reset(void);
