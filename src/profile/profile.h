/* The one in-memory model of a run. Importers fill it; analyses, exports and charts only read it.
 *
 * Text, frames, stacks and metadata are interned, and 0 always means none. All text is valid UTF-8 with no control
 * characters. Times are nanoseconds since the profile's start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/intern.h"
#include "base/kinds.h"
#include "base/waits.h"
#include "base/walk.h"

typedef uint32_t text_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;    /* a list of frames, innermost first */
typedef uint32_t metadata_id; /* a list of texts: key, value, key, value */

#define NO_EVENT UINT32_MAX
#define NO_TIME INT64_MIN

enum frame_flag {
    FRAME_PYTHON = 1,
    FRAME_INLINED = 2, /* into the next frame */
    /* Not code. First in a stack, it says why a block has none, and any frames after it are where the block was freed.
     * Last, it says that outer frames were cut. */
    FRAME_NOTE = 4,
    FRAME_SPAN = 8,        /* an operator or range that stands in for a frame */
    FRAME_BLOCK_NAME = 16, /* with FRAME_SPAN, and first in a stack: the name that the program gave the block */
};

struct frame {
    text_id name, file, module;
    uint32_t line;
    uint64_t offset; /* in the module; kept only where there is no line */
    uint64_t flags;
};

struct id_list {
    const uint32_t *ids;
    size_t count;
};

struct block {
    uint64_t address, size_bytes, stream;
    uint64_t asked_bytes;   /* where `size_bytes` is that after rounding and this is less; else 0 */
    int64_t born_ns;        /* may be before the history, or NO_TIME */
    uint32_t padding_bytes; /* what the allocator holds beyond the size asked for, where that is known */
    stack_id stack;
    text_id pool;
    uint32_t alloc_event; /* NO_EVENT: older than the history */
    uint32_t free_event;  /* NO_EVENT: live at the end */
    metadata_id tensor;   /* not pairs; see profile/tensors.h */
    uint8_t flags;        /* enum memory_flag */
    uint8_t use;          /* enum tensor_use */
    uint8_t phase;        /* enum job_phase, of the thread that allocated it */
    uint8_t fate;         /* enum tensor_fate */
    uint8_t marks;        /* enum tensor_mark */
    job_turn turn;        /* in which it was made */
};

static inline uint64_t block_asked_bytes(const struct block *block) {
    return block->asked_bytes ? block->asked_bytes : block->size_bytes;
}

/* The moment at which a block with MEMORY_FREED_LATE could be handed out again. Its free may be older than the history.
 */
struct late_free {
    int64_t time_ns;
    uint64_t address, asked_bytes, stream;
    uint32_t events_before; /* its place among the device's events */
    text_id pool;
};

/* A range of addresses that was taken from the driver or, for an EVENT_SEGMENT_FREE, given back. */
struct segment {
    uint64_t address, size_bytes, stream;
    stack_id stack;
    text_id pool;
    uint8_t flags;
    uint8_t at_start; /* there before the first event */
};

struct event {
    int64_t time_ns;
    uint32_t subject; /* a block, a segment or a failure, as its kind says */
    stack_id stack;
    uint32_t thread;
    uint8_t kind; /* enum event_kind */
};

struct failure {
    int64_t time_ns;
    uint64_t size_bytes; /* 0 if unknown */
    uint64_t stream, live_bytes, reserved_bytes;
    uint64_t free_bytes, total_bytes; /* what the driver said; see has_free_bytes, and 0 if unknown */
    stack_id stack;
    text_id detail;
    uint64_t limit_bytes; /* the most that the device allows in one allocation; 0 if it states none */
    text_id pool;         /* that was asked, if that is known */
    metadata_id tensor;   /* what it would have been, as for a block */
    /* What was live, as runs of the device's failure_blocks and failure_segments. If it has none, replay the history.
     */
    uint32_t first_block, block_count, first_segment, segment_count;
    uint8_t has_state, has_free_bytes;
    uint8_t phase; /* enum job_phase, of the thread that asked */
};

/* What one stack did on one device, over the whole run. */
struct holder {
    uint64_t peak_bytes, peak_blocks, live_bytes, live_blocks;
    uint64_t allocs, allocated_bytes, driver_calls, driver_ns;
    /* How often a pool took a new segment after this stack had given some back, and all that it gave back. */
    uint64_t refills, released_bytes;
    /* The most that it asked for at once, when it first did, and the most before the phase in which it did so. Only a
     * recording has these. */
    uint64_t largest_bytes, earlier_largest_bytes;
    int64_t largest_ns;
    stack_id stack;
    uint32_t habits;        /* enum stack_habit */
    uint32_t needed_blocks; /* those that were not garbage, at the latest walk that found some */
    text_id keeper;         /* that a walk in the middle of the run named for one of its tensors */
};

/* An allocation that left its stack holding more than ever before. */
struct stack_record {
    int64_t time_ns;
    int64_t fell_ns;                      /* when it gave half back, before the next of these; or 0 */
    uint64_t bytes, blocks;               /* that the stack then held */
    uint64_t lowest_bytes, lowest_blocks; /* the least that it held from then until the next of these */
    uint64_t allocs, frees;               /* of the device, until then */
    stack_id stack;
    uint32_t number; /* how many records it had set before. A series starts at 0, and a stack may have several. */
};

struct device_wait {
    struct wait_cost cost;
    stack_id stack; /* of the largest block that waited */
};

/* A block that a walk of the job's objects found. */
struct kept_block {
    uint64_t address, size_bytes;
    int64_t born_ns;
    stack_id stack;
    text_id keeper; /* what like blocks have in common, such as `losses` */
    text_id path;   /* its own, such as `losses[3]`; none for the smallest blocks of a large walk */
};

/* One walk, as it concerns one device. Its blocks are a run of the device's kept_blocks. */
struct walk {
    int64_t time_ns;
    uint64_t live_bytes, failures; /* of the device, by then */
    uint32_t first_block, block_count;
    uint8_t moment;   /* enum walk_moment */
    uint8_t has_gaps; /* it did not look everywhere */
};

enum pool_model {
    MODEL_NONE,
    MODEL_PYTORCH_CACHING, /* PyTorch's allocator for GPUs, which analysis/replay/ imitates */
    POOL_MODELS
};

/* What is known of the pool that blocks and segments name. profile/pools.h finds it. */
struct pool {
    text_id name;
    uint32_t owner;   /* enum pool_owner */
    uint32_t model;   /* enum pool_model */
    text_id settings; /* of its allocator, as `key:value,...` */
    uint32_t unknown; /* enum device_unknown: what its source could not tell of its blocks */
};

/* The settings of a device's pools from this time on. A pool's own record has the last. */
struct settings_change {
    int64_t time_ns;
    text_id settings;
};

struct outline_bucket {
    uint64_t lowest_bytes, highest_bytes, reserved_bytes;
};

struct driver_sample {
    int64_t time_ns;
    uint64_t used_bytes;
};

/* Exact for the whole run, however little history is kept. */
struct figures {
    uint64_t peak_bytes, reserved_at_peak_bytes, peak_reserved_bytes;
    int64_t peak_ns, peak_reserved_ns;
    uint64_t live_bytes, live_blocks, reserved_bytes, segments;
    uint64_t allocs, frees, failures;
    uint64_t phase_peak_bytes[JOB_PHASES]; /* 0 where that phase was not recorded */
    /* When the driver reported the most in use: that, and how much of it was tracked. 0 if it was never asked. */
    uint64_t driver_used_bytes, driver_tracked_bytes;
    /* Of a framework's segments, what the driver had taken back without its knowledge. The figures above include it. */
    uint64_t unmapped_at_peak_bytes, most_unmapped_bytes;
    uint64_t earlier_bytes; /* that the process held as a late recording began, and that is in no other figure */
};

/* What the driver reported in use beyond what was tracked: contexts, loaded code, rounding and other processes. */
static inline uint64_t figures_other_bytes(const struct figures *figures) {
    if (figures->driver_used_bytes <= figures->driver_tracked_bytes)
        return 0;
    return figures->driver_used_bytes - figures->driver_tracked_bytes;
}

struct device {
    uint32_t kind; /* enum device_kind */
    int32_t index;
    text_id name, uuid;
    uint64_t total_bytes; /* 0 if unknown */
    uint32_t unknown;     /* enum device_unknown */
    stack_id context_stack;
    text_id old_settings; /* only while a snapshot that has no table of pools is read */
    struct figures figures;
    struct device_wait waits[WAIT_KINDS];
    int64_t garbage_found_ns; /* when a walk last found tensors with MARK_GARBAGE */
    metadata_id peak_ranges;  /* not pairs: the names of the ranges open at the peak, outermost first */

    VEC(struct pool) pools;                       /* in the order of their names' ids */
    VEC(struct settings_change) settings_changes; /* from the first allocation on; none if they never changed */
    VEC(struct holder) holders;
    VEC(struct stack_record) records; /* some of each stack's, if the history is not whole */
    /* Release 0.1.0 kept these instead. For each holder in turn, floor_count values: the least that it held in each
     * span of floor_ns. */
    VEC(uint64_t) floors;
    uint32_t floor_count;
    int64_t floor_ns;
    VEC(struct outline_bucket) outline;
    int64_t outline_ns;            /* the width of a bucket */
    VEC(struct block) peak_blocks; /* of a recording that knows its tensors; they have no events */
    VEC(struct failure) failures;
    VEC(struct block) failure_blocks;
    VEC(struct segment) failure_segments;
    VEC(struct walk) walks; /* in the order of their moments */
    VEC(struct kept_block) kept_blocks;

    /* The history: complete from the profile's history_start_ns on. */
    VEC(struct event) events;
    VEC(struct block) blocks;
    VEC(struct segment) segments;
    VEC(struct driver_sample) samples;
    VEC(struct late_free) late_frees; /* by time */
};

enum lane_kind { LANE_THREAD, LANE_STREAM, LANE_SOURCE, LANE_KINDS };

struct lane {
    uint32_t kind, device_kind;
    int32_t device_index;
    text_id name;
    uint64_t id;
};

struct span {
    int64_t start_ns, end_ns;
    uint64_t bytes;
    uint64_t correlation; /* joins GPU work to its call; 0 for none */
    text_id name;
    metadata_id metadata;
    uint32_t lane;
    uint8_t kind; /* enum span_kind */
};

struct range_totals {
    uint64_t count, total_ns, peak_bytes;
    text_id name;
    uint8_t peak_unknown;
    /* The device that reached the peak, if that was recorded. */
    uint8_t has_peak_device;
    uint32_t peak_device_kind;
    int32_t peak_device_index;
};

struct pause {
    int64_t start_ns, end_ns;
};

/* A phase lasts until the next one starts. */
struct phase_start {
    int64_t time_ns;
    text_id model, module; /* that a forward pass called, as for a tensor */
    uint8_t phase;         /* enum job_phase */
    uint8_t flags;         /* enum phase_flag */
};

struct activity_totals {
    uint64_t kernels, kernel_ns, copies, fills;
    uint64_t untimed_kernels; /* those of the kernels that are missing from kernel_ns */
    uint8_t is_unknown;       /* none was recorded, by the user's choice */
};

#define PROFILE_FROM_MEMPROF "memprof"
#define PROFILE_FROM_PYTORCH "PyTorch memory snapshot"
#define PROFILE_FROM_TRACE "Chrome trace"
#define PROFILE_FROM_JAX "JAX memory profile"

struct profile {
    text_id source; /* one of the above */
    text_id command, host;
    text_id ending; /* how the process ended, if not normally */
    text_id job;    /* the same in all processes of one parallel run, if its launcher names it */
    uint32_t pid;
    uint32_t launcher_pid;  /* of the `memprof record` above it, or 0 */
    int64_t rank;           /* -1 if none */
    int64_t origin_unix_ns; /* 0 if unknown */
    int64_t end_ns, history_start_ns;
    int64_t peak_reset_ns; /* 0 unless the program reset its peak; devices' peaks are since then, but not ranges' */
    uint64_t kept_entries, dropped_entries, dropped_spans;
    uint64_t unfinished_entries; /* 1 if the process stopped in the middle of an event, which is left out */
    uint64_t dropped_phases;
    uint8_t knows_uses;       /* its tensors' uses come from the framework's own objects */
    uint8_t has_window;       /* a configuration or `memprof trace` chose the stretch that the timeline holds */
    uint8_t is_cut_to_window; /* and the figures are of that stretch too */
    struct activity_totals activity;
    bool is_export;          /* it was enclosed in a pickle or a trace; snapshots do not store this */
    bool encloses_recording; /* of an export: what it was made from is memprof's own */

    VEC(struct device) devices;
    VEC(struct range_totals) ranges;
    /* By start. While recording was stopped, the history lacks the blocks that came and went. */
    VEC(struct pause) pauses;
    VEC(struct phase_start) phases;
    VEC(text_id) warnings;
    VEC(struct lane) lanes;
    VEC(struct span) spans; /* by start, the longer first */

    struct intern_table texts, frames, stacks, metadata;
    struct map lane_index;
};

void profile_init(struct profile *profile);
void profile_free(struct profile *profile);
void profile_drop_history(struct device *device);

/* Bad bytes become U+FFFD, and control characters their visible symbols. */
text_id profile_add_bytes(struct profile *profile, const char *text, size_t size);
text_id profile_add_text(struct profile *profile, const char *text);
frame_id profile_add_frame(struct profile *profile, struct frame frame);
stack_id profile_add_stack(struct profile *profile, const frame_id *frames, size_t count);
/* For a block with no stack: a note of why, then the stack of its free, if it has one. */
stack_id profile_add_missing_stack(struct profile *profile, const char *reason, stack_id freed_at);
metadata_id profile_add_metadata(struct profile *profile, const text_id *texts, size_t count);
uint32_t profile_add_lane(struct profile *profile, struct lane lane);
/* Once for each text. */
void profile_warn(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);
/* On stderr. */
void profile_say_warnings(const struct profile *profile);
/* Finds or adds. Adding moves the other devices. */
struct device *profile_device(struct profile *profile, enum device_kind kind, int index);
/* Puts devices and spans in their order. */
void profile_sort(struct profile *profile);

static inline const char *profile_text(const struct profile *profile, text_id id) {
    return profile->texts.all.items[id].bytes;
}

static inline const struct frame *profile_frame(const struct profile *profile, frame_id id) {
    return profile->frames.all.items[id].bytes;
}

static inline struct id_list id_list_in(const struct intern_table *table, uint32_t id) {
    return (struct id_list){table->all.items[id].bytes, table->all.items[id].size / sizeof(uint32_t)};
}

static inline struct id_list profile_stack(const struct profile *profile, stack_id id) {
    return id_list_in(&profile->stacks, id);
}

static inline struct id_list profile_metadata(const struct profile *profile, metadata_id id) {
    return id_list_in(&profile->metadata, id);
}

/* False for an empty stack and for one that only says why it is missing. */
bool profile_stack_is_known(const struct profile *profile, stack_id id);

static inline bool span_is_gpu_work(const struct span *span) {
    return span->kind == SPAN_KERNEL || span->kind == SPAN_COPY || span->kind == SPAN_FILL;
}

struct device_label {
    char text[32];
};

/* "cuda:0", or "cpu". */
struct device_label device_label(uint32_t kind, int32_t index);

/* Whether memprof recorded the run, so that the profile has what only its recorder can know. */
bool profile_is_recording(const struct profile *profile);
