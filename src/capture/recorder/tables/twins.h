/* The figures of a region that stands alone. While one is under way, each device, account and range has a twin: a
 * record of the same type and index, in a table of its own, that began with the region. Whoever changes a record
 * changes its twin alike, so the whole run's figures are not disturbed. A twin's series count time from the region's
 * start. */
#pragma once

#include "capture/recorder/tables/transaction.h"

/* The first buckets of an outline last about 16 microseconds, and those of a stack's series half a millisecond. */
enum { OUTLINE_FIRST_SHIFT = 14 };

/* 0 unless such a region is under way. The three after it are only for then. */
static inline uint64_t twins_start_ns(const struct store *store) {
    return store->header->region_start_ns;
}

static inline struct spool_device *twin_device(const struct store *store, uint32_t slot) {
    return store_record(store, SPOOL_TWIN_DEVICES, slot);
}

static inline struct spool_account *twin_account(const struct store *store, uint32_t index) {
    return store_record(store, SPOOL_TWIN_ACCOUNTS, index);
}

static inline struct spool_range_totals *twin_range(const struct store *store, uint32_t index) {
    return store_record(store, SPOOL_TWIN_RANGE_TOTALS, index);
}

/* `next_correlation` is one that recorder_new_correlation has just given. */
void twins_begin(struct transaction *transaction, uint32_t next_correlation);
/* Call it after adding a record to one of those tables. With no room for its twin, it ends them all. */
void twins_follow(struct store *store, enum spool_table_id table);
void twins_end(struct store *store);
