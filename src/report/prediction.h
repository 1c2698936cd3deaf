/* What a replay predicts, as text and as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/replay/whatif.h"

struct prediction {
    const struct sites *sites;
    const struct device *device;
    struct whatif_question question;
    struct whatif answer;
};

void prediction_print(FILE *stream, const struct prediction *prediction);
json_t *prediction_json(const struct prediction *prediction);
