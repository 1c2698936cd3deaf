/* Findings and remedies as the terminal shows them. Each function but the last ends with an empty line, if it prints.
 */
#pragma once

#include "report/screenful.h"
#include "report/worded_finding.h"

/* Whether it is told before the peak, as the answer that the user came for. */
bool finding_leads(const struct worded_finding *finding);
/* The command that it suggests, if any. */
struct next_step finding_next_step(const struct worded_finding *finding);

/* Its title, evidence and advice. `hidden` has a bit for each line of evidence that is to be left out. */
void finding_print(struct terminal *terminal, const struct worded_finding *finding, uint32_t hidden,
                   const struct detail *detail);
void finding_print_remedies(struct terminal *terminal, const struct worded_finding *finding,
                            const struct detail *detail);
/* All but the first of them. Returns how many of those it did not print in full. */
size_t findings_print_further(struct terminal *terminal, struct worded_findings findings, const struct detail *detail);

/* `mark` is its number or its bullet. Long code is only mentioned, unless `is_whole`. */
void remedy_print(struct terminal *terminal, const char *mark, const struct worded_remedy *remedy, bool is_whole);
