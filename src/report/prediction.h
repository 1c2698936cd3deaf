/* What a replay predicts, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analysis/replay/bounds.h"
#include "analysis/subject.h"
#include "base/terminal.h"

struct prediction {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device;
    struct whatif_question question;
    struct whatif answer; /* for the part of the run that the history holds */
    struct bounds bounds;
};

/* The device must have a history. */
struct prediction prediction_of(const struct subject *subject, struct whatif_question question);

void prediction_print(struct terminal *terminal, const struct prediction *prediction);
json_t *prediction_json(const struct prediction *prediction);
