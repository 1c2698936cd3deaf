/* The sentences of each kind of finding. */
#pragma once

#include "analysis/findings/finding.h"
#include "report/worded_finding.h"

struct worded_finding word_finding(const struct subject *subject, const struct finding *finding, struct arena *arena);

/* As JSON has it, such as "leak", and as a sentence does, such as "leaks". */
const char *finding_kind_name(enum finding_kind kind);
const char *finding_kind_trouble(enum finding_kind kind);
