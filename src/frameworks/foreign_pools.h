/* Pools that take memory from the driver and do not tell us what they do with it. */
#pragma once

#include "profile/profile.h"

struct foreign_pool {
    const char *owner;
    const char *to_turn_off;
};

/* The pool that a call to the driver with this stack feeds, or NULL. */
/* `verdicts` is a byte for each frame, zeroed at first, which saves judging it again. */
const struct foreign_pool *foreign_pool_of(const struct profile *profile, stack_id stack, uint8_t *verdicts);
