/* The few blocks that keep a large segment from being given back. */
#pragma once

#include "analysis/findings/finding.h"

struct pins pins_in(const struct subject *subject, const struct layout *layout);
