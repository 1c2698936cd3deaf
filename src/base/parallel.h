/* Works on many items on all cores, in bounded memory, with the results and messages of doing them one by one. */
#pragma once

#include <stdint.h>

#include "base/allowance.h"
#include "base/error.h"

/* The size of an item that must not be begun before its turn, as a pipe must not. */
#define PARALLEL_IN_TURN UINT64_MAX

struct parallel_job {
    const char *title; /* for the line of progress */
    size_t count;
    const uint64_t *sizes; /* of each item; the memory that its work needs is taken to grow with that */
    size_t result_bytes;
    bool result_is_large; /* it keeps the memory that its work needed */
    void *context;

    /* Runs on any thread, and fills a result that starts as zeros. What it says is held back until its turn. It must
     * change nothing that another item's work or `take` uses. */
    bool (*work)(void *context, size_t item, void *result, struct error *error);
    /* Runs on the caller's thread, in the order of the items. */
    bool (*take)(void *context, size_t item, void *result, struct error *error);
    /* Frees what is left in a result, whether it was taken or not. It may be NULL. */
    void (*discard)(void *result);
};

/* Stops at the first item, in their order, whose `work` or `take` fails. */
bool parallel_run(const struct parallel_job *job, struct allowance allowance, struct error *error);
