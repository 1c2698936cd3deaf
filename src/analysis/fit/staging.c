#include "analysis/fit/staging.h"

#include "profile/tensors.h"

/* For each column of the kernel's grid there is one counter, and so much for each thread block in that column. */
#define COUNTER_BYTES 4
#define THREAD_BLOCK_BYTES (64 * KIB)

/* A backward pass has no frames in a snapshot that has only Python's, and there the pattern must do. */
static bool may_be_of_reduction(const struct fit_run *run, const struct request *request) {
    const struct profile *profile = run->subject->profile;
    const struct block *block = fit_run_block(run, request);
    if (block_has_facts(block))
        return !tensor_fact(profile, block, FACT_TYPE);
    return !profile_stack_is_known(profile, block->stack) || recognize_reduction_kernel(profile, block->stack);
}

/* The kernel takes the buffer and then its counters, and gives both back at once. */
uint64_t staging_plateau_bytes(const struct fit_run *run, size_t index) {
    if (!run->original.baseline.survey.modelled || index < run->older_count || index + 1 == run->requests.count)
        return 0;
    const struct request *buffer = &run->requests.items[index], *counters = buffer + 1;
    uint64_t columns = counters->bytes / COUNTER_BYTES;
    if (!buffer->is_scratch || !counters->is_scratch || buffer->line != counters->line ||
        fit_run_block(run, counters)->free_event > fit_run_block(run, buffer)->free_event)
        return 0;
    if (counters->bytes % COUNTER_BYTES || columns * THREAD_BLOCK_BYTES > LESSER(buffer->bytes, STAGING_PLATEAU_BYTES))
        return 0;
    if (!may_be_of_reduction(run, buffer) || !may_be_of_reduction(run, counters))
        return 0;
    uint64_t plateau_bytes = round_up(STAGING_PLATEAU_BYTES, columns * THREAD_BLOCK_BYTES);
    return buffer->bytes <= plateau_bytes ? plateau_bytes : 0;
}
