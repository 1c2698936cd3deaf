/* A forecast, for people and as JSON. In both, `proof` is NULL unless the answer was run. */
#pragma once

#include <jansson.h>

#include "analysis/fit/proof.h"
#include "base/terminal.h"

extern const char *const fit_order_names[FIT_ORDERS];

/* "The largest value that fits 24.0 GiB is 57". It lives as long as the arena. */
const char *fit_headline(const struct forecast *forecast, struct arena *arena);

void fit_print(struct terminal *terminal, const struct forecast *forecast, const struct proof *proof,
               size_t most_parts);
json_t *fit_json(const struct forecast *forecast, const struct proof *proof);
