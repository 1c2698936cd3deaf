/* `record --unpool`: the variables that make frameworks allocate where the driver's back end can see it. */
#pragma once

#include <stdbool.h>

/* Sets, for the programs that we start, each that the user has not set, and says what that changes. */
void unpool_environment(bool keeps_cupys_pool);
