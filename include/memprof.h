/* memprof: record GPU memory from inside a program. Link with -lmemprof. See docs/library.md.
 *
 * Every call is thread-safe and leaves errno alone. Those that return int give 0 or a negative memprof_error.
 * Structs start with their size, so that they can grow: set it to sizeof the struct and zero the rest. */
#ifndef MEMPROF_H
#define MEMPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum memprof_error {
    MEMPROF_ERROR_ARGUMENT = -1,
    MEMPROF_ERROR_STATE = -2, /* started twice, or stopped while not started */
    MEMPROF_ERROR_IO = -3,
    MEMPROF_ERROR_PARTIAL = -4, /* recording started, but a runtime that the program uses cannot be seen */
    MEMPROF_ERROR_NO_DEVICE = -5,
};

/* What went wrong in this thread's latest failed call, and what to do about it. Never NULL. */
const char *memprof_last_error(void);

/* ---- Regions ---- */

enum memprof_flag {
    /* Until the next start, a snapshot holds this region alone, with the figures of memprof_usage. What was live as it
     * began counts; earlier and later allocations, kernels, ranges and failures do not. */
    MEMPROF_ALONE = 1,
    /* memprof_stop finds out who holds PyTorch's tensors. That takes Python's lock, for two seconds at most. */
    MEMPROF_HOLDERS = 2,
};

struct memprof_options {
    size_t size;
    uint64_t max_entries;  /* allocations and frees that the ring keeps; 0 means 250,000. The first start decides. */
    const char *spool_dir; /* NULL means a local temporary folder */
    const char *config;    /* a file in Kineto's format; NULL means the one that KINETO_CONFIG names, if any */
    uint64_t flags;        /* of enum memprof_flag */
};

/* Live blocks and counters are tracked from the moment that the library loads. Between start and stop, which make a
 * region, it also keeps each event, its stack, ranges and GPU activity. `options` may be NULL. */
int memprof_start(const struct memprof_options *options);
int memprof_stop(void);

/* Writes all that is known so far, during a region or after it; with MEMPROF_ALONE, only that region. */
int memprof_snapshot(const char *path);

/* Makes every device's present usage its peak, both the region's and the snapshot's: for use after a warm-up. */
int memprof_reset_peak(void);

struct memprof_usage {
    size_t size;
    const char *kind; /* "cuda", "hip", "opencl", "xpu", "gpu", "custom", "pinned" or "cpu" */
    int index;
    uint64_t start_bytes; /* live when the region began */
    uint64_t live_bytes;  /* live now, or when the region ended */
    int64_t growth_bytes; /* live_bytes - start_bytes */
    uint64_t peak_bytes;  /* includes what was live before the region */
    uint64_t peak_reserved_bytes;
    uint64_t allocs, frees;
};

/* In C++ the function below hides the struct's own name. */
typedef struct memprof_usage memprof_usage_t;

#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif
/* The present or latest region on the `nth` device seen, from 0; before any region, the run so far.
 * Writes no file. Gives MEMPROF_ERROR_NO_DEVICE past the last device. */
int memprof_usage(int nth, struct memprof_usage *usage);
#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

/* ---- Ranges: named spans of one thread, which nest ---- */

/* With no recording, these cost little more than their calls, so those are made as directly as the compiler can. */
#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__) && !defined(__EDG__) && !defined(__CUDACC__)
#define MEMPROF_DIRECT __attribute__((noplt))
#else
#define MEMPROF_DIRECT
#endif
MEMPROF_DIRECT void memprof_range_push(const char *name);
MEMPROF_DIRECT void memprof_range_pop(void);
#undef MEMPROF_DIRECT
/* Attaches a key and value to this thread's innermost range, and so to the kernels launched inside it. */
void memprof_range_set(const char *key, const char *value);

/* ---- Blocks ---- */

/* Makes `name` the site of the live block that starts at `address`, for its whole life. Blocks of one name are one
 * site. For OpenCL give the cl_mem, and for an array its handle. MEMPROF_ERROR_ARGUMENT if there is no such block. */
int memprof_name_block(const void *address, const char *name);

/* ---- Activity that memprof cannot see by itself, such as a network's or another accelerator's ---- */

/* Any of the functions may be NULL. A source is started when recording starts, or at once if it is on. It is flushed
 * before each snapshot and before it is stopped, which happens when recording stops and at exit. */
struct memprof_source {
    size_t size;
    void (*start)(void *data);
    void (*flush)(void *data);
    void (*stop)(void *data);
    void *data;
};

int memprof_add_source(const struct memprof_source *source);
/* Adds a span to the lane named `track`, from any thread and in any order. Times are those of memprof_now_ns. */
void memprof_add_span(const char *track, const char *name, uint64_t start_ns, uint64_t end_ns);
/* Adds a framework's operator, which ran on this thread. `metadata` is NULL, or keys and values in turn and then NULL.
 */
void memprof_add_operator(const char *name, uint64_t start_ns, uint64_t end_ns, const char *const *metadata);
uint64_t memprof_now_ns(void);

/* ---- Allocators that memprof cannot see by itself ---- */

/* A block inside a pool's segment belongs to that pool and its device. Any other appears as kind "custom".
 * Report an allocation after it is made, and a free before it is made. */
void memprof_track_alloc(int device, const void *address, size_t size, const void *stream);
void memprof_track_free(int device, const void *address);
void memprof_track_failure(int device, size_t size);

/* Declares memory that memprof did not see being allocated as a segment of the pool named `pool`.
 * Removing a segment frees the blocks still inside it. */
void memprof_pool_add_segment(const char *pool, int device, const void *address, size_t size);
void memprof_pool_remove_segment(int device, const void *address);

/* What this thread allocates from CUDA, HIP or OpenCL between these calls is a segment of `pool` and not a block, so
 * that no byte counts twice. The second gives the address of the last such segment, or NULL. An OpenCL buffer has no
 * address of its own: add a block's offset to this one. */
void memprof_pool_grow_begin(const char *pool);
const void *memprof_pool_grow_end(void);

#ifdef __cplusplus
}
#endif

#endif
