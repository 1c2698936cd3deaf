/* When a device was fullest in a stretch of time or in a named range, and how well the file knows that.
 * The timeline lacks what a ring dropped and what came and went in a pause, but the peaks cover the whole run. */
#pragma once

#include "analysis/usage/peak.h"

enum certainty {
    KNOWN_WHOLLY,  /* the bytes, and what held them */
    KNOWN_IN_SIZE, /* the bytes, but not what held them */
    KNOWN_AT_LEAST,
    NOT_KNOWN,
};

struct fullest {
    enum certainty certainty;
    uint64_t bytes;
    /* NO_MOMENT stands for the device's peak. With KNOWN_IN_SIZE, it is the fullest moment of `run`, which is lower. */
    size_t moment;
    const struct span *run; /* of a range: the run that holds the moment, or NULL if the timeline has none */
};

/* Whether the timeline has every block that was live between these times. */
bool timeline_is_whole(const struct profile *profile, int64_t from_ns, int64_t to_ns);

/* The stretch must reach into the timeline. */
struct fullest fullest_in_stretch(const struct profile *profile, const struct device *device, int64_t from_ns,
                                  int64_t to_ns);

/* NULL if the run had none of that name. */
const struct range_totals *range_named(const struct profile *profile, const char *name);
/* The device that reached the range's peak, or NULL if the file cannot tell. */
const struct device *device_of_range(const struct profile *profile, const struct range_totals *range);
/* Over all runs of the range. With no device, it gives only the first run. */
struct fullest fullest_in_range(const struct profile *profile, const struct device *device,
                                const struct range_totals *range);
