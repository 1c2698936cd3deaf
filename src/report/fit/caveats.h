/* What a forecast rests on, and why it may be wrong, in sentences. */
#pragma once

#include "analysis/fit/forecast.h"

struct fit_caveats {
    const char **items;
    size_t count;
    size_t flaw_count; /* the first so many are why it is not reliable */
};

/* They live as long as the arena. */
struct fit_caveats fit_caveats_of(const struct forecast *forecast, struct arena *arena);

/* "0.3% above", as of a prediction beside a measurement. */
const char *fit_miss_text(uint64_t predicted_bytes, uint64_t measured_bytes, struct arena *arena);
