/* How far compressed data may expand, so that a small file cannot stand for a huge one. */
#pragma once

#include "base/numbers.h"

/* Real snapshots and traces expand less than 100 times. */
enum { EXPANSION_LIMIT = 500 };

/* The fewest compressed bytes that may unpack to `content_bytes`. Up to 32 MiB there is no limit. */
static inline uint64_t expansion_least_stored_bytes(uint64_t content_bytes) {
    return content_bytes > 32 * MIB ? content_bytes / EXPANSION_LIMIT : 0;
}
