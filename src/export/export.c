#include "export/export.h"

const struct exporter exporters[] = {
    {"snapshot", "memprof's own snap.bin", snapshot_write},
};

const size_t exporter_count = COUNT_OF(exporters);
