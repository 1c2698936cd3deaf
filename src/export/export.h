/* Writes a profile in another format. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct exporter {
    const char *name, *summary;
    bool (*write)(const struct profile *profile, const char *path, struct error *error);
    bool only_timeline; /* the format has no place for figures of the whole run */
};

extern const struct exporter exporters[];
extern const size_t exporter_count;

bool snapshot_write(const struct profile *profile, const char *path, struct error *error);
bool pickle_write(const struct profile *profile, const char *path, struct error *error);
