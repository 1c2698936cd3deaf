/* One recording's folder of spools, and the environment that makes processes write there. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "format/request.h"
#include "launch/spools.h"

struct run_options {
    const char *spool_dir, *spool_size, *max_entries, *backends; /* each may be NULL */
    const char *cpu_tensors, *no_kernels, *no_holders, *no_tensor_facts, *no_driver_queries, *rocprofiler, *cupy,
        *unpool; /* on, unless NULL */
    const struct trace_request *request;
};

struct run {
    struct run_options options;
    char folder[PATH_MAX], library[PATH_MAX];
    int folder_lock;
    uint64_t start_ticks; /* our own, before which none of the run's processes can have started */
    struct mailbox mailbox;
    struct arena arena;
};

/* Finds the library and makes the folder. A run that began must be ended. */
bool run_begin(struct run *run, struct run_options options, struct error *error);
/* For child_run: sets the environment of the program. */
void run_prepare_child(const void *run);
/* All its spools so far, with a name or not. The list lives as long as `arena`. */
struct found_spools run_spools(struct run *run, struct arena *arena);
void run_delete_spool(struct run *run, const struct found_spool *spool);
/* Removes the folder, unless spools that were used are left in it, and frees the run. */
void run_end(struct run *run);
/* Only frees the run, which another process is to end. */
void run_leave(struct run *run);
