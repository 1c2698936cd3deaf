#include "export/export.h"

static bool as_snapshot(const struct profile *profile, const struct sites *sites, const char *path,
                        struct error *error) {
    (void)sites;
    return snapshot_write(profile, path, error);
}

static bool as_pickle(const struct profile *profile, const struct sites *sites, const char *path, struct error *error) {
    (void)sites;
    return pickle_write(profile, path, error);
}

const struct exporter exporters[] = {
    {"snapshot", "memprof's own snap.bin", as_snapshot},
    {"pickle", "a PyTorch memory snapshot, for torch.cuda._memory_viz", as_pickle, .only_timeline = true},
    {"chrome", "a trace as Kineto writes it, for Perfetto", chrome_export, .only_timeline = true, .is_text = true},
    {"sqlite", "a database of stacks, blocks and spans", sqlite_write},
    {"csv", "a row for each block", csv_write, .only_timeline = true, .is_text = true},
    {"folded", "the stacks that were live at the peak, for flame graph tools", folded_write, .is_text = true},
    {"pprof", "each stack's share of the peak and of the end, for `go tool pprof`", pprof_write, .is_gzip = true,
     .adds_devices = true},
};

const size_t exporter_count = COUNT_OF(exporters);
