/* One recording's folder of spools, and the environment that makes processes write there. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "format/spool.h"

struct run_options {
    const char *spool_dir, *spool_size, *max_entries, *backends;            /* each may be NULL */
    const char *cpu_tensors, *no_kernels, *no_driver_queries, *rocprofiler; /* on, unless NULL */
    const struct trace_request *request;
};

struct run {
    struct run_options options;
    char folder[PATH_MAX], library[PATH_MAX];
    struct arena arena;
};

struct found_spool {
    const char *path;
    uint32_t pid, launcher_pid;
    int64_t rank;
    uint64_t origin_ns;
    bool touched_device, has_failed;
    uint64_t peak_bytes; /* of its fullest device; only a hint while the process runs */
    bool is_paused;
    uint64_t withheld_since_ns;
    struct spool_window windows[SPOOL_WINDOWS];
};

struct found_spools {
    struct found_spool *items;
    size_t count, capacity;
};

bool run_begin(struct run *run, struct run_options options, struct error *error);
/* For child_run: sets the environment of the program. */
void run_prepare_child(const void *run);
/* Reads a spool's header. All but the path stays zero if it has none. */
void run_peek(const char *path, struct found_spool *spool);
/* Whether a window has closed, and its last activity has had the time to arrive. */
bool run_window_is_over(const struct found_spool *spool, const struct spool_window *window);
/* In the order in which their processes started. The caller frees the list. */
struct found_spools run_spools(struct run *run);
/* Those whose process used a device. With `deletes`, the others go. */
struct found_spools run_used_spools(const struct run *run, bool deletes, struct arena *arena);
/* Removes the folder, unless spools are left in it. */
void run_end(struct run *run);

/* Mentions the spools of this user's earlier runs that were never sealed. */
void run_mention_leftovers(const char *spool_dir);
