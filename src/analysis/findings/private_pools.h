/* What the pools of CUDA graphs and MemPools keep from the rest of a program. */
#pragma once

#include "analysis/findings/finding.h"

/* `own_pool` is left out, as that of a request which could have used it. It may be 0. */
struct private_idle private_idle_in(const struct subject *subject, const struct layout *layout, text_id own_pool);
/* Where the pool's emptiest segment was taken, or NO_SITE. */
site_id private_pool_site(const struct subject *subject, const struct layout *layout, text_id pool);
