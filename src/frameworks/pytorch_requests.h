/* What PyTorch's allocator did on behalf of each request. */
#pragma once

#include "profile/profile.h"

/* In PyTorch's snapshots, the segments that are taken or given back for a request bear that request's stack, which is
 * how they are told from a call of empty_cache(). In a recording the frames inside the allocator differ. This gives
 * such events their request's stack. */
void pytorch_join_events_to_requests(const struct profile *profile, struct device *device);
