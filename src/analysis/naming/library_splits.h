/* Sites of programs that leave their allocations to libraries. */
#pragma once

#include "analysis/naming/site_builder.h"

/* Splits a site that still holds most of a device's peak, at the frames where its stacks part inside the libraries. */
void split_inside_libraries(struct site_builder *builder);

/* Adds to each site that is only an offset in a stripped program the library function that it calls. */
void name_offsets_by_their_calls(struct site_builder *builder);
