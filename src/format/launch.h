/* What `memprof record` and the library agree on: environment variables, and where spools and files lie. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/numbers.h"

/* Set by `memprof record` for the library. */
#define LAUNCH_RUN_FOLDER "MEMPROF_RUN_FOLDER"
#define LAUNCH_PID "MEMPROF_LAUNCHER_PID"
#define LAUNCH_REQUEST "MEMPROF_REQUEST"
#define LAUNCH_CUPY "MEMPROF_CUPY"
#define LAUNCH_UNPOOL "MEMPROF_UNPOOL"
#define LAUNCH_UNPOOL_VARIABLES "MEMPROF_UNPOOL_VARIABLES" /* those that it set, and the user did not */
/* These are also for users of the library. */
#define LAUNCH_SPOOL_DIR "MEMPROF_SPOOL_DIR"
#define LAUNCH_SPOOL_SIZE "MEMPROF_SPOOL_SIZE"
#define LAUNCH_MAX_ENTRIES "MEMPROF_MAX_ENTRIES"
#define LAUNCH_CPU_TENSORS "MEMPROF_CPU_TENSORS"
#define LAUNCH_BACKENDS "MEMPROF_BACKENDS"
#define LAUNCH_NO_TENSOR_FACTS "MEMPROF_NO_TENSOR_FACTS"
#define LAUNCH_NO_KERNELS "MEMPROF_NO_KERNELS"
#define LAUNCH_NO_HOLDERS "MEMPROF_NO_HOLDERS"
#define LAUNCH_NO_DRIVER_QUERIES "MEMPROF_NO_DRIVER_QUERIES"
#define LAUNCH_ROCPROFILER "MEMPROF_ROCPROFILER"

#define LAUNCH_ALL_BACKENDS "cuda, hip, opencl, torch"
#define LAUNCH_LIBRARY "libmemprof.so.0"
#define LAUNCH_SPOOL_SUFFIX ".spool"
#define LAUNCH_DEFAULT_ENTRIES 250000
#define LAUNCH_MOST_ENTRIES 100000000
#define LAUNCH_DEFAULT_SPOOL_BYTES (512 * MIB)

/* The folder for spools: `chosen`, else the first writable temporary folder that is not on a network. */
const char *launch_spool_parent(const char *chosen);
/* Makes a folder there, `memprof-UID-XXXXXX`, that only this user can enter. */
bool launch_make_run_folder(const char *chosen, char folder[PATH_MAX], struct error *error);

/* As a launcher of many processes set it, or -1. */
int64_t launch_rank(void);
/* Writes a text that is the same in all ranks of one run, and differs between most runs. It may be empty. */
void launch_job(char *job, size_t size);

/* Whether a comma-separated `list` of back ends has `name`. A list that is NULL or empty stands for all. */
bool launch_backend_chosen(const char *list, const char *name);
/* Whether this build has that back end. */
bool launch_backend_built(const char *name);
/* Whether that vendor's ranges are recorded. `none` keeps them, since the program reports them itself. */
bool launch_ranges_chosen(const char *list, const char *name);
/* Adds `item` to either end of a colon-separated variable, unless it is there. */
void launch_add(const char *variable, const char *item, bool first);
/* Sets the variables through which the chosen runtimes load `library`, keeping what the user set. */
void launch_announce(const char *library, const char *backends);
/* Whether a `NAME=value` of the environment makes a process load or run the recorder. */
bool launch_is_hook(const char *assignment);
