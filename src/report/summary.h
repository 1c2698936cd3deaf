/* A profile in words, with the answer first. */
#pragma once

#include <stdio.h>

#include "analysis/findings/findings.h"

struct summary_options {
    size_t site_count;
    bool is_brief; /* only the peaks, failures and warnings */
    bool with_stacks;
};

void summary_print(FILE *stream, const struct profile *profile, const struct sites *sites,
                   struct summary_options options);
void summary_print_findings(FILE *stream, struct findings findings);
