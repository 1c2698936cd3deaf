/* What would lower a peak, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "advice/advice.h"
#include "base/terminal.h"
#include "report/worded_finding.h"

void remedies_print(struct terminal *terminal, const struct advice *advice);
json_t *remedies_json(const struct advice *advice);

/* Gives the finding of the failure that ended a run its last lines: the best remedies, and how to find what fits. */
void remedies_close_failure(const struct subject *subject, const struct findings *findings,
                            struct worded_finding *finding);
