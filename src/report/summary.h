/* A report in words: the cause, the evidence and the next step. */
#pragma once

#include "report/report.h"
#include "report/screenful.h"
#include "report/stacks.h"

struct summary_options {
    struct screenful_options screen;
    enum stack_detail stacks;
    bool omits_ending; /* since the command has just said how the program ended */
};

void summary_print(struct terminal *terminal, const struct report *report, struct summary_options options);
