/* The names under which tables and charts group bytes. docs/numbers.md gives the rules. */
#pragma once

#include "analysis/naming/frames.h"

typedef uint32_t site_id;

struct sites {
    site_id *of_stack;
    const char **unsplit; /* each stack's label before a dominant site is split */
    uint8_t *roles;       /* enum frame_role, for each frame */
    struct intern_table labels;
    struct arena arena;
};

void sites_build(struct sites *sites, const struct profile *profile, const struct frame_rules *rules);
void sites_free(struct sites *sites);

/* Whether a frame stays in view when the framework's are folded. */
bool sites_frame_tells(const struct sites *sites, const struct profile *profile, frame_id frame, struct arena *arena);

static inline size_t sites_count(const struct sites *sites) {
    return sites->labels.all.count;
}

static inline const char *sites_label(const struct sites *sites, site_id site) {
    return sites->labels.all.items[site].bytes;
}
