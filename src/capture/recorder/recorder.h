/* The recorder, as a back end sees it. Every call is thread-safe, leaves errno alone and cannot fail: what cannot be
 * kept is counted, and the snapshot says so. Text is copied. Times are those of clock_now_ns(). */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "capture/hook.h"
#include "capture/stacks/script.h"
#include "format/spool.h"

/* ---- What the user asked for ---- */

/* Whether the user's choice of back ends includes the one of this name. */
bool recorder_backend_chosen(const char *name);
/* The same for its vendor's ranges. */
bool recorder_ranges_chosen(const char *name);
/* Whether events, stacks and activity are being kept. Live blocks are tracked regardless. */
bool recorder_is_recording(void);

/* What the user asked of the back ends. It holds for the life of the process. */
struct recorder_choices {
    bool cpu_tensors;
    bool no_kernels;                /* never trace kernels, copies, fills or their calls */
    bool no_holders;                /* never walk the job's objects */
    bool no_tensor_facts;           /* keep no shapes, modules, roles or phases */
    bool no_driver_queries;         /* never call the driver from inside one of its callbacks */
    bool rocprofiler;               /* use ROCprofiler-SDK even under PyTorch */
    bool cupy;                      /* record the arrays in CuPy's pools */
    bool unpool;                    /* turn CuPy's default pool off, unless its arrays are recorded */
    const char *unpooled_variables; /* those that --unpool set, and the user did not; may be NULL */
};

const struct recorder_choices *recorder_choices(void);

uint64_t recorder_elapsed_ns(void);
/* Memory of this thread's own, for what a hook carries from a call's entry to its exit. NULL if there is none. */
void *recorder_thread_scratch(size_t size);

/* ---- Devices ---- */

struct device_key {
    enum device_kind kind;
    int index;
};

/* Zero and NULL members leave what is known as it is. */
struct device_description {
    const char *name, *uuid;
    uint64_t total_bytes;
    unsigned unknown;     /* enum device_unknown */
    bool creates_context; /* keep the caller's stack */
};

void recorder_describe_device(struct device_key device, const struct device_description *description);
/* What the driver says is in use, by everyone. */
void recorder_sample_device(struct device_key device, uint64_t used_bytes);

/* ---- Memory ---- */

enum memory_role {
    ROLE_PLAIN,   /* from the driver to the program; a segment only, if this thread is growing a pool */
    ROLE_BLOCK,   /* carved from a pool */
    ROLE_SEGMENT, /* from the driver to a pool */
    ROLE_SUPPLY,  /* the same, but the pool's framework reports the segment, so only the call's time is kept */
};

struct allocation {
    struct device_key device;
    enum memory_role role;
    unsigned flags; /* enum memory_flag */
    uint64_t address, size_bytes, stream;
    uint64_t asked_bytes; /* of a block whose size is that after rounding; 0 if unknown */
    uint64_t driver_ns;   /* how long the call took */
    const char *pool;
    const struct tensor_birth *tensor; /* NULL unless it is one; see tensors.h */
};

/* Call after the runtime returns. */
void recorder_alloc(const struct allocation *allocation);

struct free_receipt {
    bool found;
    struct spool_entry entry;
    uint32_t place;    /* in the live table */
    uint64_t position; /* in the ring */
    enum spool_table_id ring;
};

/* Call before the runtime frees: once it returns, another thread may be handed this address.
 * Reads the device, role, address and MEMORY_FREED_LATE. `receipt` may be NULL. */
void recorder_free(const struct allocation *allocation, struct free_receipt *receipt);
/* After the runtime's free: notes the time that it took, or puts the memory back if it failed. */
void recorder_free_returned(const struct free_receipt *receipt, bool succeeded, uint64_t driver_ns);

/* A block that was freed with MEMORY_FREED_LATE can now be handed out again. Its size is that asked for. */
void recorder_late_free(const struct allocation *block);

/* For a pool whose size is known but not its segments. */
void recorder_pool_size(struct device_key device, const char *pool, uint64_t size_bytes);

struct failed_allocation {
    struct device_key device;
    enum memory_role role; /* a refusal to a pool is not counted: the pool may recover, or report its own failure */
    uint64_t size_bytes, stream;
    uint64_t free_bytes, total_bytes; /* 0 and 0 if unknown */
    uint64_t limit_bytes;             /* the most that the device allows in one allocation; 0 if it states none */
    const char *detail, *pool;
    const struct tensor_birth *tensor; /* NULL unless it would have been one */
};

void recorder_failure(const struct failed_allocation *failure);

/* ---- Frameworks, whose pools a driver feeds ---- */

struct recorded_framework {
    bool (*is_loaded)(void);
    /* The pool that it is growing, if this return address lies in its allocator; else NULL. */
    const char *(*pool_at)(uint64_t address);
    /* The pool whose segments it reports itself, or NULL. The function may be NULL too. */
    const char *(*reported_pool)(void);
    /* The file name of a library through which one operator may take several paths, or NULL. */
    const char *dispatcher;
    void (*driver_is_unseen)(void);
    void (*switches_changed)(void); /* runs inside the recorder */
};

/* Says whose a pool is, and what its owner cannot tell of it (enum device_unknown). `pool` is as in its allocations. */
void recorder_describe_pool(struct device_key device, const char *pool, enum pool_owner owner, unsigned unknown);
/* `framework` must last. One that has been added already is not added again. */
void recorder_add_framework(const struct recorded_framework *framework);
/* The pool of the framework whose allocator is innermost on this thread's stack, or NULL if none is there. */
const char *recorder_framework_pool(void);
/* Whether a framework reports the segments of this pool, or with NULL of any. A driver's memory is then a ROLE_SUPPLY.
 */
bool recorder_segments_are_reported(const char *pool);
/* The settings that are in force from now on in the frameworks' pools on this device. */
void recorder_pool_settings(struct device_key device, const char *settings);
/* A driver's back end can no longer see its calls. */
void recorder_lose_sight_of_driver(void);
/* Frees all of a pool's segments, which can no longer be followed. */
void recorder_drop_segments(const char *pool);
/* What is to be traced at present: enum trace_switch. */
unsigned recorder_switches(void);
/* A step has ended. These count for a window of steps if the program has no ranges that mark them. */
void recorder_optimizer_stepped(void);
/* Whether the program has said that what this thread allocates feeds a pool of its own. */
bool recorder_pool_is_growing(void);

/* ---- Segments that a framework reports itself ---- */

void recorder_add_reported_segment(const struct allocation *segment);
/* The rest read a device, an address and a size. That range may be a part of a segment, or span several. */
void recorder_remove_reported_segments(const struct allocation *range);
/* The driver has taken the range back, and the framework does not know. Its segments and blocks stay. */
void recorder_unmap_behind_framework(const struct allocation *range);
/* The range has memory again. False if no part of it was unmapped in that way. */
bool recorder_remap_behind_framework(const struct allocation *range);
uint64_t recorder_unmapped_bytes(struct device_key device);

/* ---- Frames of an interpreted language ---- */

/* `reader` must last. */
void recorder_set_script_reader(const struct script_reader *reader);
/* `has_ended` tells whether the interpreter is tearing its objects down, whose frees then do not count. */
void recorder_set_script_end(int (*has_ended)(void));
/* With no traceback, `file` is the notebook's cell of this number. With one, it was compiled from that code, from the
 * line of this number on. */
void recorder_add_script_origin(const char *file, uint32_t number, const char *traceback);

/* ---- Ranges and activity ---- */

enum range_family { RANGES_OF_API, RANGES_OF_NVTX, RANGES_OF_ROCTX, RANGES_OF_PYTORCH };
#define RANGE_KEY(family, number) ((uint64_t)(family) << 56 ^ (number))

/* `key` tells the range from this thread's other open ones, or with `any_thread` from all such ranges. */
void recorder_range_open(uint64_t key, bool any_thread, const char *name);
void recorder_range_close(uint64_t key, bool any_thread);
/* On this thread's innermost range. */
void recorder_range_set(const char *key, const char *value);

struct activity {
    enum span_kind kind;
    const char *name;
    uint64_t start_ns, end_ns; /* GPU work with a start of 0 is counted, and stays out of the timeline */
    uint32_t correlation;      /* joins GPU work to the call that queued it; 0 for none */
    struct device_key device;  /* of GPU work */
    uint64_t lane;             /* the stream of GPU work, else the thread; 0 for a host span means this thread */
    const char *track;         /* of a SPAN_SOURCE, in place of a lane */
    uint64_t bytes;
    uint32_t grid[3], block[3];
    /* Of a call whose work will get no record of its own: that work's kind, so that it is counted, and its kernel. */
    enum span_kind untimed_work;
    const char *kernel_name;
    const char *const *metadata; /* of an operator: keys and values in turn, then NULL */
};

void recorder_activity(const struct activity *activity);
/* A named moment on this thread. */
void recorder_mark(const char *name);
/* Whether the program's launches, copies and fills are to be recorded at present. */
bool recorder_wants_activity(void);
/* The same for a back end whose tracing takes time to turn on: whether a window is open, or will be within `lead_ns`
 * or one step. */
bool recorder_expects_activity(uint64_t lead_ns);
/* `listener` runs after each step of the program, on its thread and outside the recorder. */
void recorder_listen_for_steps(void (*listener)(void));
/* The runtime holds records of work from this time on, which it has yet to hand over; 0 if it holds none. */
void recorder_activity_withheld(uint64_t since_ns);
/* For a runtime that does not number its calls. Never collides with CUPTI's numbers in practice: the top bit is set. */
uint32_t recorder_new_correlation(void);

/* ---- Warnings ---- */

void recorder_lose(enum spool_loss what, uint64_t count);
/* A warning in the snapshot, once for each text. */
void recorder_note(const char *format, ...) PRINTF_LIKE(1, 2);
/* The same, but only if the process goes on to use a device. `text` must last. */
void recorder_note_if_used(const char *text);
