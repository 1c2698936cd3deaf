/* Writes a profile in another format. */
#pragma once

#include "analysis/naming/sites.h"
#include "base/buffer.h"
#include "base/file.h"

typedef bool export_writer(const struct profile *profile, const struct sites *sites, const char *path,
                           struct error *error);

struct exporter {
    const char *name, *summary;
    export_writer *write;
    bool only_timeline; /* other tools find no figures of the whole run in it */
    bool is_text, is_gzip;
    bool adds_devices; /* its viewer shows the sum of all devices, unless it is told which */
};

extern const struct exporter exporters[];
extern const size_t exporter_count;

bool snapshot_write(const struct profile *profile, const char *path, struct error *error);
/* The same in memory. The caller frees it. */
struct buffer snapshot_bytes(const struct profile *profile);
/* A pickle and the trace of chrome_export enclose the snapshot, so memprof reads them back whole. */
bool pickle_write(const struct profile *profile, const char *path, struct error *error);
export_writer chrome_export, sqlite_write, csv_write, folded_write, pprof_write;
/* A trace that encloses nothing, for where the timeline is all that is wanted. */
export_writer chrome_write;
/* The same trace in memory. The caller frees it. */
struct buffer chrome_text(const struct profile *profile);
/* A quoted cell. A spreadsheet would run one that starts like a formula, so that gets an apostrophe first. */
void csv_add_text(struct buffer *out, const char *text);
