/* Many processes' files, read one at a time. */
#pragma once

#include "analysis/compare/ranks.h"
#include "cli/cli.h"

struct many {
    struct processes processes;
    struct extremes extremes;
    struct findings findings; /* the outlier, and what is wrong with it and with the first that ran out of memory */
    struct arena arena;
};

/* Replaces each folder by the recordings and traces in it. The new list lives in the arena. */
bool many_expand(struct words *files, bool *had_folder, struct arena *arena, struct error *error);
/* `loaded` gives the rules for sites. `device` may be NULL, for each process's fullest. */
bool many_read(struct many *many, struct loaded *loaded, const struct words *files, const char *device,
               struct error *error);
void many_print(const struct many *many);
void many_free(struct many *many);

bool load_footprints(struct loaded *loaded, const char *path, const char *name, struct footprints *footprints,
                     struct arena *arena, struct error *error);
/* The first of those. */
bool load_footprint(struct loaded *loaded, const char *path, const char *device, struct footprint *footprint,
                    struct arena *arena, struct error *error);
