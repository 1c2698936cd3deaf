/* The settings that are in force in PyTorch's GPU allocator, as the program changes them. */
#pragma once

#include "capture/recorder/recorder.h"

/* Both are for a caller that holds the allocator's lock of this device. */
void torch_settings_set_fraction(struct device_key device, double fraction);
/* Records them, if they have changed since this device last had them. */
void torch_settings_follow(struct device_key device);

/* For settings that were made before the hooks came. */
void torch_settings_hear(const char *text);

void torch_settings_forked(void);
