#include "analysis/fit/staging.h"

#include "profile/tensors.h"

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
    if (!buffer->is_scratch || !counters->is_scratch || buffer->line != counters->line ||
        fit_run_block(run, counters)->free_event > fit_run_block(run, buffer)->free_event)
        return 0;
    uint64_t plateau_bytes = reduction_plateau_bytes(buffer->bytes, counters->bytes);
    return plateau_bytes && may_be_of_reduction(run, buffer) && may_be_of_reduction(run, counters) ? plateau_bytes : 0;
}
