#include "frameworks/pytorch_reductions.h"

/* For each column of the kernel's grid there is one counter, and so much for each thread block in that column. */
#define COUNTER_BYTES 4
#define THREAD_BLOCK_BYTES (64 * KIB)

uint64_t reduction_plateau_bytes(uint64_t buffer_bytes, uint64_t counters_bytes) {
    uint64_t columns = counters_bytes / COUNTER_BYTES;
    if (!columns || counters_bytes % COUNTER_BYTES ||
        columns > LESSER(buffer_bytes, STAGING_PLATEAU_BYTES) / THREAD_BLOCK_BYTES)
        return 0;
    uint64_t plateau_bytes = round_up(STAGING_PLATEAU_BYTES, columns * THREAD_BLOCK_BYTES);
    return buffer_bytes <= plateau_bytes ? plateau_bytes : 0;
}
