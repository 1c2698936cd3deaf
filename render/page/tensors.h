/* The facts of a device's blocks, as the page's data has them. */
#pragma once

#include "analysis/usage/catalog.h"
#include "render/page/columns.h"

/* Adds `tensors`, with a row for each of the catalog's, and the tables that those rows point into. A sketch has no
 * catalog, and gets them empty. */
void tensors_pack(struct packer *packer, json_t *out, const struct catalog *catalog);
