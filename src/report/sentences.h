/* Sentences about one device that the terminal, the page and the charts share. They live as long as the arena. */
#pragma once

#include "analysis/usage/groups.h"

/* "1.204 s", or "entry 88" where the source has no times. */
const char *moment_label(const struct device *device, int64_t time_ns, struct arena *arena);
/* "Peak 6.53 GiB on cuda:0 at 1.204 s, during backward (reserved 6.74 GiB)" */
const char *peak_headline(const struct profile *profile, const struct device *device, struct arena *arena);
/* Both give NULL for an empty list. */
const char *categories_sentence(struct groups categories, bool are_recorded, struct arena *arena);
const char *phases_sentence(const struct phase_peaks *peaks, struct arena *arena);
