/* Splits a site that holds most of a device's peak, by the frame that it calls or by the user's that call it. */
#pragma once

#include "analysis/naming/site_builder.h"

void split_by_callees_and_callers(struct site_builder *builder);
