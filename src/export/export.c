#include "export/export.h"

const struct exporter exporters[] = {
    {"snapshot", "memprof's own snap.bin", snapshot_write},
    {"pickle", "a PyTorch memory snapshot, for torch.cuda._memory_viz", pickle_write, true},
};

const size_t exporter_count = COUNT_OF(exporters);
