/* The spool: a recorder's whole state, in a shared file mapping that outlives the process.
 *
 * It holds offsets, never pointers, in the machine's byte order. Only the release that wrote a spool reads it.
 * Times are nanoseconds since `origin_ns`; the times of entries and ranges rise strictly, so they also give the order.
 * Indexes for finding records are private to the writer, which is why an event's undo record stays short. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "base/kinds.h"
#include "base/tensor.h"
#include "base/waits.h"
#include "base/walk.h"
#include "format/request.h"
#include "format/series.h"

#define SPOOL_MAGIC "MPSPOOL\n"

enum {
    SPOOL_VERSION = 11,
    SPOOL_PAGE_BYTES = 4096,
    SPOOL_STAMPS = 16384,
    SPOOL_UNDO_BYTES = 128 * 1024,
    SPOOL_CHUNKS = 32,
    SPOOL_MAX_DEVICES = 128,
    SPOOL_MAX_OPEN_RANGES = 1024,
    SPOOL_MAX_FRAMES = 512,
    SPOOL_MAX_TEXT_BYTES = 16384,
    SPOOL_PEAK_RANGES = 32,
    SPOOL_OUTLINE_BUCKETS = 1024,
    SPOOL_CLIMB_RECORDS = 16,
};

/* Text and stacks lie on the heap; they are named by their offset in words, and 0 means none. */
typedef uint32_t spool_ref;

/* An event in a ring, or a block or segment in the live table. There, one that has been freed has the kind and the time
 * of its free. */
struct spool_entry {
    uint64_t time_ns;
    uint64_t born_ns;
    uint64_t address;
    uint64_t size_bytes;
    union {
        uint64_t stream;
        uint64_t asked_bytes;
    };
    spool_ref stack;
    spool_ref born_stack;
    union {
        spool_ref pool;
        spool_ref source;
    };
    uint32_t account;
    uint32_t thread;
    uint8_t kind; /* enum event_kind, SPOOL_LATE_FREE or SPOOL_VACANT */
    uint8_t device;
    uint8_t flags;        /* enum memory_flag */
    uint8_t unlogged : 1; /* born while recording was stopped */
    /* It has `asked_bytes` and `source` in place of `stream` and `pool`, so that it still fills one cache line. */
    uint8_t has_asked_size : 1;
    uint8_t is_of_pass : 1;    /* made inside a model's call, a backward pass or an optimizer's step */
    uint8_t wait_plus_one : 2; /* in the live table: its enum wait_kind, plus one; 0 if it does not wait */
    uint8_t unused : 3;
};

_Static_assert(sizeof(struct spool_entry) == 64, "every allocation of every program pays for a larger entry");

enum {
    SPOOL_LATE_FREE = 0xfe, /* only in a ring: a free with MEMORY_FREED_LATE has completed */
    SPOOL_VACANT = 0xff,
};

/* On the heap. */
struct spool_source {
    uint64_t stream;
    spool_ref pool, unused;
};

/* These two are for entries of the live table. */
static inline bool spool_is_live(const struct spool_entry *entry) {
    return entry->kind == EVENT_ALLOC || entry->kind == EVENT_SEGMENT_ALLOC;
}

static inline bool spool_was_live_at(const struct spool_entry *entry, uint64_t time_ns) {
    if (entry->kind == SPOOL_VACANT || entry->born_ns > time_ns)
        return false;
    return spool_is_live(entry) || entry->time_ns > time_ns;
}

/* Followed by `depth` words: return addresses and script frames, innermost first. */
struct spool_stack {
    uint32_t depth;
    uint32_t module_count; /* an address belongs to the last of these modules that covers it */
    uint32_t account;      /* the writer's shortcut */
    uint16_t truncated;
    uint16_t is_named; /* it has no words, and starts a spool_named_stack */
};

/* The stack of a block that the program has named. */
struct spool_named_stack {
    struct spool_stack stack;
    spool_ref name;
    spool_ref outer; /* the stack that allocated the block, or 0 */
};

/* A word with this bit is not an address: it names a spool_script_frame. */
#define SPOOL_SCRIPT_FRAME (UINT64_C(1) << 63)

struct spool_script_frame {
    uint64_t word;
    spool_ref name, file;
    uint32_t line, unused;
};

/* What a script's file stands for: a notebook's cell, or from one line on, a part of a compiled model. */
struct spool_script_origin {
    spool_ref file;
    uint32_t number;     /* the cell's, or that line's */
    spool_ref traceback; /* of the model's code, as Python prints it */
    uint32_t is_compiled;
};

/* What is known of a block that is a tensor. */
struct spool_tensor {
    uint64_t born_ns; /* the block's, which no other has */
    spool_ref layer;  /* a spool_metadata with the three keys below */
    spool_ref name;
    struct shape shape;
    uint8_t element_type;
    uint8_t use;   /* enum tensor_use */
    uint8_t phase; /* enum job_phase */
    uint8_t fate;  /* enum tensor_fate */
    job_turn turn; /* in which it was made */
    uint8_t marks; /* enum tensor_mark */
};

#define SPOOL_LAYER_PATH "path"
#define SPOOL_LAYER_CLASS "class"
#define SPOOL_LAYER_MODEL "model"

/* The start of a phase, which lasts until the next one's. */
struct spool_phase {
    uint64_t time_ns;
    spool_ref layer; /* of a forward pass */
    uint16_t phase;  /* enum job_phase */
    uint16_t flags;  /* enum phase_flag */
};

struct spool_module {
    uint64_t start, end, bias;
    uint64_t file_bytes, modified_ns; /* tell a rebuilt file where there is no build ID */
    spool_ref path;
    uint16_t is_recorder;
    uint16_t build_id_size;
    uint8_t build_id[32];
};

struct spool_holding {
    uint64_t bytes, blocks;
};

/* An allocation that left its stack holding more than ever before. */
struct spool_record {
    uint64_t time_ns;
    uint64_t bytes;              /* that the stack then held */
    uint64_t allocs, frees;      /* of the device, before this */
    struct spool_holding lowest; /* the least that the stack held from then until the next record that is kept */
    uint64_t fell_ns;            /* when it first held half or less in that time, or 0 */
    uint32_t blocks;
    uint32_t number; /* how many records the stack had set before */
};

/* What was seen of one stack's tensors. */
struct spool_habits {
    uint32_t seen; /* enum stack_habit */
    spool_ref keeper;
    /* How many of them were not garbage at the latest walk that found some, and which walk that was. */
    uint32_t needed_blocks, walk_number;
};

/* The waits of one kind on one device. */
struct spool_wait {
    struct wait_cost cost;
    struct spool_holding now;
    uint64_t largest_bytes; /* of the blocks that have begun to wait since none did */
    spool_ref largest_stack;
    spool_ref stack; /* the same, as it was at the peak or the failure */
};

/* What one stack did on one device. */
struct spool_account {
    struct spool_account_state {
        struct spool_holding live;
        struct spool_holding at_peak; /* valid if `generation` is the device's; else `live` has not changed since */
        uint64_t generation;
        uint64_t allocs, allocated_bytes;
        uint64_t driver_calls, driver_ns;
    } state;
    spool_ref stack;
    uint32_t device;
    uint32_t next;    /* the same stack's account on another device */
    uint32_t climber; /* the account whose climb counts this one's blocks too; 0 if that is its own */
    /* The most that it has asked for at once, when it first did, and the most before that phase. A twin has none. */
    struct spool_largest {
        uint64_t bytes, time_ns, earlier_bytes;
    } largest;
    struct spool_refills {
        uint64_t count, released_bytes;
    } refills;
    struct spool_climb {
        struct spool_holding joined; /* by the accounts that have this one as their climber */
        uint64_t highest_bytes;
        struct spool_holding lowest; /* since then */
        uint64_t fell_ns;            /* when it gave that back; 0 if it has not */
        spool_ref records;           /* room for SPOOL_CLIMB_RECORDS: one in each 2^stride_shift, and the latest */
        uint16_t count, stride_shift;
    } climb;
    struct spool_habits habits;
};

struct spool_outline {
    struct series_clock clock;
    uint64_t lowest[SPOOL_OUTLINE_BUCKETS], highest[SPOOL_OUTLINE_BUCKETS], reserved[SPOOL_OUTLINE_BUCKETS];
};

/* A walk of the job's objects, as it concerns one device. */
struct spool_walk {
    uint64_t time_ns; /* 0 if there has been none */
    struct spool_holding live;
    uint64_t allocs, failures; /* by then */
    uint64_t has_gaps;
};

/* A block that a walk found. */
struct spool_kept {
    uint64_t address, size_bytes, born_ns;
    spool_ref stack, keeper, path;
    uint32_t device;
};

/* How `memprof dump` asks for a walk. A request is known by its deadline, a time of clock_now_ns(). These words are not
 * part of any transaction. */
struct spool_walk_request {
    _Atomic uint64_t is_offered;
    _Atomic uint64_t deadline_ns;
    _Atomic uint64_t begun, done; /* the latest requests that the job has got this far with */
};

struct spool_device {
    struct spool_device_state {
        struct spool_holding live, reserved;
        uint64_t allocs, frees;
    } state;
    struct spool_peak {
        uint64_t bytes, time_ns, generation, reserved_bytes;
        uint64_t unrecorded; /* it came while recording was stopped */
    } peak;
    struct spool_reserved_peak {
        uint64_t bytes, time_ns;
    } reserved_peak;
    uint64_t phase_peaks[JOB_PHASES]; /* the most that an allocation in each has left live */
    /* Ranges that were open at the peak and have closed since, innermost first. */
    struct spool_peak_ranges {
        uint64_t generation, count;
        spool_ref names[SPOOL_PEAK_RANGES];
    } peak_ranges;
    struct spool_device_facts {
        uint32_t kind;
        int32_t index;
        spool_ref name, uuid;
        uint64_t total_bytes;
        uint32_t unknown;        /* enum device_unknown */
        spool_ref context_stack; /* what first created a context on it */
        uint64_t earlier_bytes;  /* that the process held before the hooks came, and that is in no table */
    } facts;
    /* The sample at which the driver reported the most in use. */
    struct spool_sample {
        uint64_t time_ns, used_bytes, reserved_bytes, device;
    } fullest_sample;
    /* What the driver has taken back from a framework's segments without its knowledge. */
    struct spool_unmapped {
        uint64_t bytes, most_bytes;
        uint64_t at_peak_bytes, generation; /* as in a spool_account */
    } unmapped;
    uint64_t failures; /* in a twin: those before the region */
    struct spool_walk walks[WALK_MOMENTS];
    struct spool_wait waits[WAIT_KINDS];
    uint64_t garbage_found_ns;
    struct spool_outline outline;
};

/* Whether the device has had no allocation and no failure since that walk. */
static inline bool spool_walk_is_current(const struct spool_device *device, enum walk_moment moment) {
    const struct spool_walk *walk = &device->walks[moment];
    return walk->time_ns && walk->allocs == device->state.allocs && walk->failures == device->failures;
}

/* A framework's pool on one device. A later record of the same pool replaces an earlier one. */
struct spool_pool {
    spool_ref name;
    uint32_t device;
    uint32_t owner;   /* enum pool_owner */
    uint32_t unknown; /* enum device_unknown */
};

/* The settings of the frameworks' pools on one device, from this time on. */
struct spool_settings {
    uint64_t time_ns;
    spool_ref text;
    uint32_t device;
};

struct spool_failure {
    uint64_t time_ns, size_bytes, stream;
    uint64_t live_bytes, reserved_bytes;
    uint64_t free_bytes, total_bytes; /* 0 and 0 where the driver did not say */
    uint64_t limit_bytes;             /* on one allocation; 0 if the device states none */
    struct spool_tensor tensor;       /* what it would have been */
    spool_ref stack, detail, pool;
    uint32_t device, thread, unused;
};

struct spool_span {
    uint64_t start_ns, end_ns;
    uint64_t lane; /* a thread, a stream, or the spool_ref of a source's track */
    uint32_t correlation;
    spool_ref name;
    spool_ref metadata; /* of a range, a spool_metadata; of a call, the name of its kernel */
    union {
        uint32_t grid[3];
        uint32_t bytes[2]; /* low half first */
    };
    uint16_t block[3];
    uint8_t kind, device;
};

struct spool_pause {
    uint64_t start_ns, end_ns;
};

/* A chain of keys and values, newest first. */
struct spool_metadata {
    spool_ref key, value, next, unused;
};

struct spool_range_totals {
    uint64_t count, total_ns, peak_bytes;
    spool_ref name;
    uint32_t peak_device; /* the slot of the device that reached the peak, plus one; 0 if none is known */
};

/* Kept in the order of opening. A range's peak is the highest `high_bytes` of itself and those after it. */
struct spool_open_range {
    uint64_t key, start_ns, high_bytes;
    uint32_t totals, thread;
    spool_ref metadata;
    uint16_t any_thread;  /* any thread may close it */
    uint16_t high_device; /* like a peak_device */
};

enum spool_table_id {
    SPOOL_ENTRIES,        /* ring of spool_entry */
    SPOOL_PAUSED_ENTRIES, /* ring of spool_entry: what, while stopped, changed the state that recorded entries saw */
    SPOOL_KERNELS,        /* rings of spool_span */
    SPOOL_TRANSFERS,
    SPOOL_CALLS,
    SPOOL_RANGES,
    SPOOL_FAILURES,      /* ring of spool_failure */
    SPOOL_SAMPLES,       /* ring of spool_sample */
    SPOOL_PAUSES,        /* ring of spool_pause */
    SPOOL_PHASES,        /* ring of spool_phase */
    SPOOL_FREED_TENSORS, /* ring of spool_tensor */
    SPOOL_RINGS,
    SPOOL_LIVE = SPOOL_RINGS, /* also has what was live at each peak, at the first failure and at the latest */
    SPOOL_TENSORS,            /* a spool_tensor for each slot of the live table, valid if its time is the slot's */
    SPOOL_ACCOUNTS,
    SPOOL_DEVICES,
    SPOOL_POOLS,
    SPOOL_SETTINGS,
    SPOOL_MODULES,
    SPOOL_SCRIPT_FRAMES,
    SPOOL_SCRIPT_ORIGINS,
    SPOOL_RANGE_TOTALS,
    SPOOL_NOTES,        /* spool_ref of a warning's text */
    SPOOL_TWIN_DEVICES, /* these three are the same again, for a region that stands alone */
    SPOOL_TWIN_ACCOUNTS,
    SPOOL_TWIN_RANGE_TOTALS,
    SPOOL_KEPT, /* spool_kept: a table for each enum walk_moment, from here on */
    SPOOL_LAST_KEPT = SPOOL_KEPT + WALK_MOMENTS - 1,
    SPOOL_TABLES
};

/* Chunk k holds 2^(shift + k) records, so a table grows without moving.
 * A ring has `limit` + 1 slots: the one being written is never one that a reader trusts. */
struct spool_table {
    struct spool_table_state {
        uint64_t count; /* of a ring: all that was ever pushed */
        uint64_t next;  /* of a ring: count modulo the number of slots */
    } state;
    uint64_t capacity, limit;
    uint64_t chunks[SPOOL_CHUNKS];
};

struct spool_shape {
    uint32_t record_bytes, shift;
};

static inline __attribute__((always_inline)) struct spool_shape spool_shape(enum spool_table_id table) {
    switch (table) {
    case SPOOL_KERNELS:
    case SPOOL_TRANSFERS:
    case SPOOL_CALLS:
    case SPOOL_RANGES:
        return (struct spool_shape){sizeof(struct spool_span), 8};
    case SPOOL_FAILURES:
        return (struct spool_shape){sizeof(struct spool_failure), 5};
    case SPOOL_SAMPLES:
        return (struct spool_shape){sizeof(struct spool_sample), 7};
    case SPOOL_PAUSES:
        return (struct spool_shape){sizeof(struct spool_pause), 8};
    case SPOOL_PHASES:
        return (struct spool_shape){sizeof(struct spool_phase), 8};
    case SPOOL_FREED_TENSORS:
    case SPOOL_TENSORS:
        return (struct spool_shape){sizeof(struct spool_tensor), 9};
    case SPOOL_ACCOUNTS:
    case SPOOL_TWIN_ACCOUNTS:
        return (struct spool_shape){sizeof(struct spool_account), 6};
    case SPOOL_DEVICES:
    case SPOOL_TWIN_DEVICES:
        return (struct spool_shape){sizeof(struct spool_device), 0};
    case SPOOL_POOLS:
        return (struct spool_shape){sizeof(struct spool_pool), 8};
    case SPOOL_SETTINGS:
        return (struct spool_shape){sizeof(struct spool_settings), 8};
    case SPOOL_MODULES:
        return (struct spool_shape){sizeof(struct spool_module), 5};
    case SPOOL_SCRIPT_FRAMES:
        return (struct spool_shape){sizeof(struct spool_script_frame), 9};
    case SPOOL_SCRIPT_ORIGINS:
        return (struct spool_shape){sizeof(struct spool_script_origin), 8};
    case SPOOL_RANGE_TOTALS:
    case SPOOL_TWIN_RANGE_TOTALS:
        return (struct spool_shape){sizeof(struct spool_range_totals), 7};
    case SPOOL_KEPT ... SPOOL_LAST_KEPT:
        return (struct spool_shape){sizeof(struct spool_kept), 8};
    case SPOOL_NOTES:
        return (struct spool_shape){sizeof(spool_ref), 8};
    default:
        return (struct spool_shape){sizeof(struct spool_entry), 8};
    }
}

static inline __attribute__((always_inline)) unsigned spool_chunk_of(enum spool_table_id table, uint64_t index) {
    return 63 - (unsigned)__builtin_clzll((index >> spool_shape(table).shift) + 1);
}

enum spool_loss {
    LOST_STACKS,       /* no room: the event has no stack */
    LOST_BLOCK_DETAIL, /* no room: the block counts in the totals only */
    LOST_EVENTS,       /* not counted at all */
    LOST_RANGES,
    LOST_ACTIVITY, /* dropped by the runtime */
    LOST_TIMES,    /* GPU work that is counted, but came with no times */
    LOST_UNKNOWN_FREES,
    LOST_MISSED_FREES, /* an address was allocated while still live */
    LOST_UNBALANCED_POPS,
    LOST_TENSOR_FACTS,
    LOST_RING_ROOM, /* a ring stayed smaller than was asked for */
    SPOOL_LOSSES
};

/* Followed by `size_bytes` old bytes, a multiple of 8. */
struct spool_undo {
    uint64_t offset : 40, size_bytes : 24;
};

enum { SPOOL_UNDO_BITS = 20 };

enum { WINDOW_STANDING, WINDOW_ON_DEMAND, SPOOL_WINDOWS };

/* The stretch of the run that a request asks for. Its times count from the origin, like all others here. */
struct spool_window {
    uint64_t serial; /* 0 if there is no request */
    struct trace_request request;
    uint64_t opened_ns, closes_ns; /* 0 until they are known */
    uint64_t first_step;
    uint64_t has_closed;
};

struct spool_header {
    char magic[8];
    uint32_t version, header_bytes;
    uint64_t origin_ns, origin_unix_ns;
    uint32_t pid, launcher_pid;
    char host[72];
    char command[1024];
    char job[256];      /* as launch_job gives it */
    int64_t rank;       /* -1 outside a parallel job */
    uint64_t copied_ns; /* in a copy of a running process's spool: when it was taken */
    /* How it is to be read. The library sets the first two in a copy, or in the spool of an attachment. */
    struct spool_view {
        uint16_t is_region, is_window; /* the region alone, or the standing window alone */
        uint32_t is_attachment;
    } view;
    /* A bit for each enum device_kind that was in use before the hooks came, and for each of those on which a framework
     * has listed the blocks that it had then. */
    struct spool_past {
        uint32_t used_kinds, listed_kinds;
    } past;

    /* The number of committed transactions, above SPOOL_UNDO_BITS that count the bytes of the unfinished one's undo
     * log. One word, so that committing is one store. */
    _Atomic uint64_t progress;
    /* A reader sets it to hold the writer back. It is a deadline, so that a reader's death cannot block the job. */
    _Atomic uint64_t pause_until_ns;
    /* When the writer must next look at its windows. `memprof trace` writes the demand, and then sets this to 0. */
    _Atomic uint64_t attention_ns;
    _Atomic uint64_t demand_serial;
    struct trace_request demand;
    struct spool_window windows[SPOOL_WINDOWS];
    struct spool_walk_request walk_request;
    /* The status that the process gave to exit(), plus one; 0 until then. It is not part of any transaction. */
    _Atomic uint64_t exit_word;

    uint64_t size_bytes;
    uint64_t latest_ns;       /* of the latest event, committed or not */
    uint64_t region_start_ns; /* 0 unless a region that stands alone is under way */
    uint64_t peak_reset_ns;
    uint64_t first_start_ns; /* 0 if recording was on from the beginning; UINT64_MAX if it has never been */
    uint64_t paused_ns;      /* when recording stopped, or 0 */
    uint64_t losses[SPOOL_LOSSES];
    uint64_t growth_errno; /* why the spool last failed to grow, other than at its cap; or 0 */
    struct spool_activity {
        uint64_t kernels, kernel_ns, copies, fills, untimed_kernels;
        uint64_t is_unknown;        /* the user asked for none to be recorded */
        uint64_t withheld_since_ns; /* the runtime still holds records from this time on; 0 if it holds none */
    } activity;
    /* Of that region. */
    struct spool_region {
        struct spool_activity activity;
        uint64_t pushed_before[SPOOL_RINGS], lost_before[SPOOL_LOSSES];
        uint64_t next_correlation; /* of the recorder's own, as it began */
    } region;
    struct spool_phase phase; /* the present one */
    uint64_t knows_uses;      /* the framework's objects have been looked at */
    struct spool_turns {
        uint64_t watched_since_ns; /* 0 unless operators are being watched */
        uint64_t backward_ns;      /* when a backward pass last began or ended */
        uint64_t now;              /* a job_turn */
    } turns;
    struct spool_failure first_failure, latest_failure;
    struct spool_table tables[SPOOL_TABLES];
    uint64_t open_range_count;
    struct spool_open_range open_ranges[SPOOL_MAX_OPEN_RANGES];

    /* For each page, modulo their number: the low bits of the transaction that last wrote it. */
    _Atomic uint32_t stamps[SPOOL_STAMPS];
    uint64_t undo[SPOOL_UNDO_BYTES / 8];
};

/* Whether a backward pass has run since a tensor was made. */
static inline bool spool_has_met_backward(const struct spool_header *header, const struct spool_tensor *tensor) {
    return header->phase.phase == JOB_BACKWARD || header->turns.backward_ns > tensor->born_ns;
}

static inline __attribute__((always_inline)) uint64_t spool_record_offset(const struct spool_header *header,
                                                                          enum spool_table_id table, uint64_t index) {
    struct spool_shape shape = spool_shape(table);
    unsigned chunk = spool_chunk_of(table, index);
    uint64_t first = ((UINT64_C(1) << chunk) - 1) << shape.shift;
    return header->tables[table].chunks[chunk] + (index - first) * shape.record_bytes;
}

/* The correlations that the recorder gives out rise, and have this bit. */
#define SPOOL_OWN_CORRELATION (UINT32_C(1) << 31)

/* Work is reported late, and may even run after the region that queued it. One with no times has a start of 0. */
static inline bool spool_is_before_region(const struct spool_header *header, uint64_t start_ns, uint32_t correlation) {
    if ((correlation & SPOOL_OWN_CORRELATION) && correlation < header->region.next_correlation)
        return true;
    return start_ns && start_ns < header->region_start_ns;
}

/* Brings all three lines of an outline up to `time_ns`. */
static inline void spool_outline_advance(struct spool_outline *outline, const struct spool_device_state *state,
                                         uint64_t time_ns) {
    struct series_clock clock = outline->clock;
    series_advance(clock, outline->lowest, SPOOL_OUTLINE_BUCKETS, SERIES_LOWEST, state->live.bytes, time_ns);
    series_advance(clock, outline->highest, SPOOL_OUTLINE_BUCKETS, SERIES_HIGHEST, state->live.bytes, time_ns);
    outline->clock =
        series_advance(clock, outline->reserved, SPOOL_OUTLINE_BUCKETS, SERIES_HIGHEST, state->reserved.bytes, time_ns);
}
