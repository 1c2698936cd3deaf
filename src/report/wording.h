/* The sentences of each kind of finding. */
#pragma once

#include "analysis/findings/finding.h"
#include "report/worded_finding.h"

struct worded_finding word_finding(const struct subject *subject, const struct finding *finding, struct arena *arena);
