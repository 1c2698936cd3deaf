/* What the sentences of all kinds of finding share. Each kind has a file in this folder. */
#pragma once

#include "analysis/findings/finding.h"
#include "report/worded_finding.h"

struct writer {
    const struct subject *subject;
    const struct finding *finding;
    struct worded_finding words;
    struct arena *arena;
};

#define add_evidence(writer, ...) worded_add_evidence(&(writer)->words, (writer)->arena, __VA_ARGS__)
/* For a line that even a short summary keeps: the holder, the time left, or how far the finding can be trusted. */
#define add_essential(writer, ...) (add_evidence(writer, __VA_ARGS__), worded_insist(&(writer)->words))

static inline const char *site_label(const struct writer *writer, site_id site) {
    return sites_label(writer->subject->sites, site);
}

void name_pins(struct writer *writer, const struct pins *pins, const char *when);
void name_private_pools(struct writer *writer, const struct private_idle *idle);

/* Each fills in the title, the evidence and the advice. */
void word_out_of_memory(struct writer *writer);
void word_reserved(struct writer *writer);
void word_leak(struct writer *writer);
void word_churn(struct writer *writer);
void word_waiting(struct writer *writer);
