/* The bounds that a device and a memory fraction set, and what a survey shows of those that the run had. */
#pragma once

#include "analysis/replay/player.h"

/* As good as no bound, and small enough to calculate with. */
#define ROOM_MOST_BYTES (UINT64_C(1) << 62)

/* Never 0, which would mean no bound. */
uint64_t room_share(uint64_t bytes, double share);
/* The addresses that an expandable segment reserves on a device of this size. */
uint64_t room_range_on(uint64_t device_bytes);
/* 0 if no garbage is collected. */
uint64_t room_collection_level(const struct allocator_settings *settings, uint64_t limit_bytes);

bool room_knows_limit(const struct survey *survey);
/* Unless it is known, this is the least that allows all that the run was given, and all garbage that it left alone. */
uint64_t room_recorded_limit(const struct survey *survey);
/* The least that the driver had for the process. */
uint64_t room_recorded_capacity(const struct survey *survey);
/* 0 if unknown. */
uint64_t room_recorded_range(const struct survey *survey, struct guesses guesses);
