/* The table of kernels, as text and as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/usage/kernels.h"

void kernels_print(FILE *stream, const struct profile *profile, const struct kernel_table *table, size_t most_rows);
/* Adds its keys to the document of `stats`. */
void kernels_put_json(json_t *document, const struct profile *profile, const struct kernel_table *table);
