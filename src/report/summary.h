/* A report in words, with the answer first. */
#pragma once

#include "report/report.h"
#include "report/stacks.h"

struct summary_options {
    size_t site_count;
    bool is_brief; /* only the peaks, findings and warnings */
    enum stack_detail stacks;
};

void summary_print(FILE *stream, const struct report *report, struct summary_options options);
