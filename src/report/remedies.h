/* What would lower a peak, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "advice/advice.h"
#include "base/terminal.h"
#include "report/worded_finding.h"

/* Such as "at least 4.51 GiB". */
const char *remedies_word_outcome(struct outcome after, struct arena *arena);
/* What most limits the advice, or why it has no remedy. NULL if nothing does. */
const char *remedies_first_caveat(const struct advice *advice);
/* For a run that a failure ended: drops the remedies that do not answer its cause, and puts the best first. */
void remedies_keep_best(struct advice *advice);

void remedies_print(struct terminal *terminal, const struct advice *advice);
json_t *remedies_json(const struct advice *advice);

/* Gives the finding of the failure that ended a run its last lines: the best remedies, and how to find what fits. */
void remedies_close_failure(const struct subject *subject, const struct findings *findings,
                            struct worded_finding *finding);
