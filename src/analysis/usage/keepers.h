/* Which of the job's objects kept its memory alive, as the walks of those objects found. People see them as holders. */
#pragma once

#include "analysis/subject.h"

struct keeper {
    const char *path;    /* `trainer.losses` */
    const char *example; /* the path to its largest block: `trainer.losses[3]` */
    uint64_t bytes, blocks;
};

/* Those of one walk, largest first. The list lives as long as the arena, and its texts as long as the profile. */
struct keepers {
    const struct walk *walk;
    struct keeper *items;
    size_t count;
    uint64_t found_bytes; /* the rest of what was live has no path */
};

/* NULL if the device has none of that moment. */
const struct walk *walk_at(const struct device *device, enum walk_moment moment);
/* The walk that was made at the device's latest failure, or NULL. */
const struct walk *walk_at_last_failure(const struct device *device);

struct keepers keepers_in(const struct subject *subject, const struct walk *walk);
/* The same, of the blocks that one site allocated. */
struct keepers keepers_of_site(const struct subject *subject, const struct walk *walk, site_id site);
/* The path that kept the most of a site's blocks in any walk from `since_ns` on. NULL if none found them piling up. */
const char *keeper_of_pile(const struct subject *subject, site_id site, int64_t since_ns, bool is_one_buffer);
/* All that were found piling them up, in the walk in which that path kept the most. */
struct keepers keepers_of_pile(const struct subject *subject, site_id site, int64_t since_ns, bool is_one_buffer);
