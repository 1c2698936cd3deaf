/* Pools that take memory from the driver and do not tell us what they do with it. */
#pragma once

#include "frameworks/framework.h"

/* For each of the profile's stacks, the framework whose hidden pool it feeds, or NULL. It lives in the arena. */
const struct framework **hidden_pools_of_stacks(const struct profile *profile, struct arena *arena);
/* Whether the recording has that framework's arrays after all, as it has CuPy's with --cupy. */
bool hidden_pool_is_recorded(const struct profile *profile, const struct framework *framework);
