/* A run at the value that a forecast named, held against that forecast. */
#pragma once

#include "analysis/fit/forecast.h"

struct proof {
    struct forecast_point predicted;
    uint64_t peak_bytes, peak_reserved_bytes;
    /* FIT_NO if it ran out of memory, or if its device is larger than the capacity and its own history does not fit
     * that. FIT_UNKNOWN if it failed in another way. */
    enum fit fit;
    bool ran_out;       /* even if it went on */
    const char *ending; /* with FIT_UNKNOWN; it lives as long as the subject */
};

struct proof proof_of(const struct forecast *forecast, struct forecast_point predicted, const struct subject *subject);
