/* How two runs differ, as text and as JSON. Sentences live as long as the arena. */
#pragma once

#include <jansson.h>

#include "analysis/compare/diff.h"
#include "base/terminal.h"

/* "+1.50 GiB" */
const char *change_text(const struct change *change, struct arena *arena);
/* "2.00x", "new" or "gone" */
const char *change_ratio_text(const struct change *change, struct arena *arena);
const char *diff_headline(const struct diff *diff, struct arena *arena);
/* For a change that stands out. */
const char *diff_remark(const struct diff *diff, const struct change *change, struct arena *arena);

void diffs_print(struct terminal *terminal, struct diffs diffs, size_t most_sites);
json_t *diffs_json(struct diffs diffs);
