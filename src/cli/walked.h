/* A profile of a running job, which has just been asked who holds its memory. */
#pragma once

#include "launch/walk_request.h"
#include "profile/profile.h"

#define WALKED_NO_ANSWER                                                                                               \
    "The dump does not say who holds the memory: the job's interpreter did not answer within a second, so it may be "  \
    "stuck or stopped."

/* With no answer, leaves out the walk of an earlier dump, which would pass for this one's, and warns. */
void walked_keep_if_answered(struct profile *profile, enum walk_answer answer);
