/* Reserved against used: where the difference lies. */
#pragma once

#include "analysis/findings/findings.h"
#include "profile/layout.h"

/* The five parts add up to the reserved bytes. */
struct usage {
    uint64_t stream;
    text_id pool;
    uint64_t reserved_bytes, used_bytes, waiting_bytes, rounding_bytes, hole_bytes, free_segment_bytes;
};

/* The pools live as long as the arena. */
struct waste {
    size_t moment;
    struct usage total;
    struct usage *items; /* by stream and pool, the least used first */
    size_t count;
};

/* At the fullest of the moments when the history has the most reserved. False if the segments are not known. */
bool waste_at_reserved_peak(struct subject subject, struct waste *waste);
/* Names the blocks of the emptiest segments that are not wholly free. Gives the first one's site, or NULL. */
const char *waste_name_pins(struct subject subject, const struct layout *layout, const char *when,
                            struct finding *finding);
