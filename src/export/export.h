/* Writes a profile in another format. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct exporter {
    const char *name, *summary;
    bool (*write)(const struct profile *profile, const char *path, struct error *error);
};

extern const struct exporter exporters[];
extern const size_t exporter_count;

bool snapshot_write(const struct profile *profile, const char *path, struct error *error);
