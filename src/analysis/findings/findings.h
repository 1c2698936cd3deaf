/* Runs the finders. A healthy run has no findings. The lists live as long as the subject's arena. */
#pragma once

#include "analysis/findings/finding.h"

/* An out-of-memory error comes first, and then the largest. */
struct findings findings_of(const struct subject *subject);
/* Those of one kind, in the same order. False if its finder could not look. */
bool findings_of_kind(const struct subject *subject, enum finding_kind kind, struct findings *findings);
