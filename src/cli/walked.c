#include "cli/walked.h"

#include "analysis/usage/keepers.h"

void walked_keep_if_answered(struct profile *profile, enum walk_answer answer) {
    if (answer == WALK_ANSWERED)
        return;
    /* A dump's walk is the last, since walks are in the order of their moments. */
    vec_each (device, &profile->devices) {
        if (walk_at(device, WALK_DUMP)) {
            device->kept_blocks.count = vec_last(&device->walks)->first_block;
            device->walks.count--;
        }
    }
    if (answer == WALK_UNANSWERED)
        profile_warn(profile, WALKED_NO_ANSWER);
}
