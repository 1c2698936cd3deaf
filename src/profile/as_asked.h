/* A device's history as its allocator saw it.
 *
 * A recording of PyTorch counts a block as PyTorch's own peak does: at its size after rounding, and until the program
 * frees it. Here it is as in PyTorch's snapshots: of the size asked for, with padding, and live until its free
 * completes. Any other device's history is the same in both. */
#pragma once

#include "profile/profile.h"

struct as_asked {
    /* Its blocks have the numbers that they have in the source, and may be more. All but its blocks and events is the
     * source's own, figures included. */
    struct device device;
    const struct device *source;
    bool differs;
    VEC(uint32_t) source_counts; /* for each event, if it differs: how many of the source's have happened by then */
};

/* The result must be freed, and must not outlive the device. */
struct as_asked as_asked_of(const struct profile *profile, const struct device *device);
void as_asked_free(struct as_asked *asked);

/* How many of its events lead to the state after the source's first `source_count`. */
size_t as_asked_moment(const struct as_asked *asked, size_t source_count);
/* The source's event for an allocation or a failure. */
const struct event *as_asked_source_event(const struct as_asked *asked, const struct event *event);
