/* The room that a run's memory is set against. */
#pragma once

#include "analysis/findings/finding.h"

/* All are 0 or NULL where the file does not tell. */
struct capacity {
    uint64_t total_bytes;   /* of the device, or as the user gave it */
    uint64_t usable_bytes;  /* without what the driver and other processes took, and within any limit on the process */
    uint64_t needed_bytes;  /* at least, by a run that ran out of memory */
    uint64_t refused_bytes; /* the request at which it did, if that is known */
    const char *usable_label; /* such as "capacity 24.0 GiB", or "23.8 GiB usable" */
};

/* `given_bytes` stands in for the device's size, unless it is 0. The label lives as long as the subject's arena. */
struct capacity capacity_of(const struct subject *subject, const struct findings *findings, uint64_t given_bytes);
