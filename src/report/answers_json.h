/* The answers of src/analysis/ as JSON. Their keys are a promise: see docs/reference.md. */
#pragma once

#include <jansson.h>

#include "analysis/compare/ranks.h"
#include "analysis/replay/whatif.h"
#include "analysis/usage/groups.h"

json_t *number_or_null(bool known, uint64_t number);

json_t *groups_json(struct groups groups);
/* Adds `findings`, `peak_categories`, `phases` and `reserved_peak` to a device's object. */
void answers_add_json(json_t *object, struct subject subject);
json_t *diffs_json(struct diffs diffs);
json_t *whatif_json(const struct whatif *answer, bool has_change);
json_t *processes_json(const struct processes *processes, struct findings findings);
