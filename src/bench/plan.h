/* The benchmarks that a YAML file lists. docs/bench.md describes it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* A built-in model's settings, as torchao spells them. */
struct model {
    const char *type, *dtype, *device;
    const char *compile_mode, *recipe; /* each may be NULL */
};

/* One shape, and one value of each swept parameter or one recipe. */
struct benchmark {
    const char *name;      /* as typed */
    const char *file_name; /* the same, with a dash for each space and sign */
    const char *range;
    const char *const *command; /* filled in, and ends with NULL; or NULL for the model */
    struct model model;
    uint64_t m, k, n, warmup, repeats;
    bool wants_trace, wants_memory;
};

struct bench_plan {
    const char *output_dir;
    VEC(struct benchmark) benchmarks;
    VEC(const char *) remarks; /* on what the file asks for and will not get */
    struct arena arena;
};

/* `plan` starts zeroed, and must be freed even if reading fails. An error starts with the file's name and line. */
bool bench_plan_read(struct bench_plan *plan, const char *path, struct error *error);
void bench_plan_free(struct bench_plan *plan);
