/* The benchmarks that a YAML file lists. docs/bench.md describes it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* One shape, and one value of each swept parameter. */
struct benchmark {
    const char *name, *range;
    const char *const *command; /* filled in; ends with NULL */
    uint64_t m, k, n, warmup, repeats;
    bool wants_trace, wants_memory;
};

struct bench_plan {
    const char *output_dir;
    VEC(struct benchmark) benchmarks;
    struct arena arena;
};

/* `plan` starts zeroed, and must be freed even if reading fails. An error starts with the file's name and line. */
bool bench_plan_read(struct bench_plan *plan, const char *path, struct error *error);
void bench_plan_free(struct bench_plan *plan);
