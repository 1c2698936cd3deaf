/* Runs one benchmark: once for its time, and once more for its profiles. */
#pragma once

#include "bench/model.h"

struct bench_result {
    uint64_t range_ns;   /* the median; 0 if the program has no such range */
    uint64_t process_ns; /* of the whole process; 0 if it failed */
    uint64_t peak_bytes, peak_reserved_bytes;
    const char *trace, *page, *link; /* each may be NULL */
    const char *failure;             /* or NULL */
    const char *note;                /* what was done otherwise than was asked, or why nothing was; or NULL */
    bool was_interrupted, was_left_out;
};

/* `models` must be open if the benchmark has no command. The result's texts live as long as `arena`. */
struct bench_result bench_run(const struct benchmark *benchmark, const struct model_runner *models,
                              const char *output_dir, struct arena *arena);
