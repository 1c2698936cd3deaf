/* What the pools of CUDA graphs and MemPools keep from the rest of a program. */
#pragma once

#include "analysis/findings/finding.h"

/* A request on a side stream may be a part of a capture, and so in the pool that it seems to be kept from. Segments of
 * `side_stream` are therefore left out, unless it is 0. */
struct private_idle private_idle_in(const struct subject *subject, const struct layout *layout, uint64_t side_stream);
/* For a request that is known to be of `own_pool`. */
struct private_idle private_idle_outside(const struct subject *subject, const struct layout *layout, text_id own_pool);
/* Where the pool's emptiest segment was taken, or NO_SITE. */
site_id private_pool_site(const struct subject *subject, const struct layout *layout, text_id pool);
