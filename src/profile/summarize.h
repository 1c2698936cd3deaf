/* For sources that give only a history: works out from it the figures that a recording keeps as it runs. */
#pragma once

#include "profile/profile.h"

/* The peaks, the state at the end, each stack's share, and the levels at failures. Counters are the caller's. */
void summarize_device(const struct profile *profile, struct device *device);

/* Each range's count and peak, and the ranges open at each device's peak, from the sorted spans. */
void summarize_ranges(struct profile *profile);

/* Moves every time later by `shift_ns`, which may be negative, and the origin the other way. */
void profile_shift(struct profile *profile, int64_t shift_ns);
