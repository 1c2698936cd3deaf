/* A snapshot's records of pools: checked where it has them, and worked out where it does not. */
#pragma once

#include "profile/profile.h"

/* False if the records contradict themselves. */
bool snapshot_settle_pools(struct profile *profile);
