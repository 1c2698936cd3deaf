/* The table of kernels, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analysis/usage/kernels.h"
#include "base/terminal.h"

void kernels_print(struct terminal *terminal, const struct profile *profile, const struct kernel_table *table,
                   size_t most_rows);
/* Adds its keys to the document of `stats`. */
void kernels_put_json(json_t *document, const struct profile *profile, const struct kernel_table *table);
