/* What was live at one moment, in groups, as text and as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/usage/groups.h"

struct moment_report {
    const struct device *device;
    struct group_question question;
    const char *when; /* "at the peak" */
    struct groups groups;
};

void moment_print(FILE *stream, const struct moment_report *report, size_t most_groups);
json_t *moment_json(const struct moment_report *report);
json_t *groups_json(struct groups groups);
