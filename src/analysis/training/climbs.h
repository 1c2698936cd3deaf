/* How each stack came to hold the most that it ever did: its records, from the history where that is whole, and else
 * the sample of them that the recorder kept. */
#pragma once

#include "analysis/subject.h"

/* One stack's, in order of time. There is at least one. */
struct climb {
    const struct stack_record *items;
    size_t count;
    site_id site;
};

/* In the order of their sites. They live as long as the subject's arena. */
struct climbs {
    struct climb *items;
    size_t count;
};

struct climbs climbs_of(const struct subject *subject);
