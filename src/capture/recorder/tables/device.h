/* What the tables keep for one device, beside its record in the spool. */
#pragma once

#include "base/map.h"
#include "base/ordered.h"
#include "capture/recorder/recorder.h"

/* Since the latest memprof_start, and up to the memprof_stop after it. */
struct region_usage {
    uint64_t start_bytes, live_bytes, peak_bytes, peak_reserved_bytes, allocs, frees;
};

/* The live table's slots of freed memory that was live at one moment. */
struct kept_slots {
    uint64_t moment_ns;
    uint32_t first;
};

struct tracked_device {
    struct device_key key;
    uint8_t slot;             /* its number in the spool */
    uint32_t unknown_account; /* for memory with no known stack */
    struct spool_device *record;
    struct map blocks, segments;       /* kept by blocks.c */
    struct region_usage region;        /* kept by ledger.c */
    struct ordered reported, unmapped; /* kept by reported.c */
    /* Kept by refills.c. */
    bool was_emptied;
    uint32_t emptier_account;
    bool has_waits; /* kept by waits.c */
    /* Kept by live.c. */
    struct kept_slots kept_for_peak, kept_for_region_peak, kept_for_failure;
};
