/* The document that `memprof stats --json` prints. Its keys are a promise: see docs/reference.md. */
#pragma once

#include <jansson.h>

#include "analysis/naming/sites.h"

json_t *stats_json(const struct profile *profile, const struct sites *sites);
