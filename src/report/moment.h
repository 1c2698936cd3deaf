/* What was live at one moment, in groups, as text and as JSON. */
#pragma once

#include <jansson.h>

#include "analysis/usage/groups.h"
#include "analysis/usage/module_tree.h"
#include "base/terminal.h"
#include "report/stacks.h"

struct moment_report {
    const struct profile *profile;
    const struct sites *sites;
    const struct device *device;
    struct group_question question;
    const char *when;         /* "at the peak" */
    struct groups groups;     /* one that has no blocks stands for bytes whose blocks are not known */
    bool is_lower_bound;      /* what was asked for may be in a part of the run that the timeline lacks */
    enum stack_detail stacks; /* JSON has all frames or none */
    bool categories_are_recorded;
    struct module_tree modules; /* only if it is grouped by module */
};

void moment_print(struct terminal *terminal, const struct moment_report *report, size_t most_groups);
json_t *moment_json(const struct moment_report *report);
json_t *groups_json(struct groups groups);
