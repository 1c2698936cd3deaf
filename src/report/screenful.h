/* Keeps an answer to one screen, by printing it in the most detail that fits, and says what comes next. */
#pragma once

#include "base/terminal.h"

/* How much of each part of an answer is printed. What bears on whether to trust the answer always is. */
struct detail {
    bool is_whole;                 /* every finding, device and table */
    size_t evidence, remedies;     /* of the first finding */
    size_t further_findings;       /* by their titles */
    size_t sites, tensors, ranges; /* rows of those tables */
    size_t processes;
    bool has_sites_and_tensors; /* both tables, where tensors are known */
    bool has_holders, has_totals;
};

/* Returns the number of findings that it left out, or gave only the title of. */
typedef size_t detail_printer(struct terminal *terminal, const void *answer, const struct detail *detail);

struct screenful_options {
    bool is_verbose;
    bool has_site_count; /* it was asked for, so the answer is as long as that makes it */
    size_t site_count;
    const char *verbose_command; /* what to type for the rest */
    const char *next_command;    /* unless a finding has a better one */
};

struct next_step {
    const char *purpose; /* NULL if the command speaks for itself */
    const char *command;
};

/* `better` takes the place of the usual next command, if it has one. */
void screenful_print(struct terminal *terminal, detail_printer *print, const void *answer, struct next_step better,
                     const struct screenful_options *options);
void next_step_print(struct terminal *terminal, struct next_step step);
