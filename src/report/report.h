/* All the answers about one run, worked out once. The terminal, JSON and the page only set them out. */
#pragma once

#include "analysis/usage/groups.h"
#include "analysis/usage/peak.h"
#include "analysis/usage/tensors.h"
#include "report/holders.h"
#include "report/unchecked.h"
#include "report/worded_finding.h"

struct device_report {
    const struct device *device;
    const struct subject *subject;
    struct findings found; /* the facts behind `findings`, in the same order */
    const char *headline;
    struct shares peak_stacks, peak_sites, end_sites;
    bool peak_is_in_pause;
    /* Of the peak. Only a recording that knows its tensors has the last two. */
    struct groups categories, uses;
    struct tensor_groups tensors;
    bool categories_are_recorded;
    size_t steps; /* that were recorded and kept */
    struct phase_peaks phases;
    const char *categories_line, *phases_line; /* NULL where those are empty */
    struct waste waste;
    struct worded_findings findings;
    struct unchecked unchecked;
    struct holders_report holders;
};

struct report {
    const struct profile *profile;
    const struct sites *sites;
    struct device_report *items; /* one for each device that has memory data, in the profile's order */
    size_t count;
};

/* It lives as long as the arena, the profile and the sites all do. */
struct report report_of(const struct profile *profile, const struct sites *sites, struct arena *arena);
/* NULL for a device that has no memory data, and for NULL. */
const struct device_report *report_of_device(const struct report *report, const struct device *device);
