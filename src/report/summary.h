/* A report in words, with the answer first. */
#pragma once

#include "report/report.h"

struct summary_options {
    size_t site_count;
    bool is_brief; /* only the peaks, findings and warnings */
    bool with_stacks;
};

void summary_print(FILE *stream, const struct report *report, struct summary_options options);
