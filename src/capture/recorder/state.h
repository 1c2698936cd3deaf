/* The recorder's state, and the one way in to it. For the recorder's own files; back ends use recorder.h. */
#pragma once

#include "capture/recorder/tables/store.h"
#include "capture/recorder/thread.h"
#include "capture/stacks/modules.h"

struct region_usage {
    uint64_t start_bytes, live_bytes, peak_bytes, peak_reserved_bytes, allocs, frees;
};

struct tracked_device {
    struct device_key key;
    uint8_t slot;
    uint32_t unknown_account;
    struct spool_device *record;
    struct map blocks, segments; /* address -> where it lives; see blocks.c */
    struct region_usage region;
};

struct pool_segment {
    uint64_t address, size_bytes;
    uint64_t blocks; /* at least as many as are live in it */
    int32_t owner;   /* the slot of its custom device, or POOL_FROM_DRIVER */
    uint32_t device;
    spool_ref pool;
};

/* How the process was asked to record. A forked child keeps this and nothing else. */
struct settings {
    atomic_bool recording;
    atomic_uint switches;         /* enum trace_switch, as the windows have them at present */
    struct trace_request request; /* of the standing window */
    bool launched;                /* by `memprof record` */
    bool in_region, region_ended;
    atomic_bool has_window; /* the standing request is for a part of the run */
    struct recorder_choices choices;
    const char *standing_note;
    uint64_t max_entries, spool_bytes;
    uint64_t origin_ns, origin_unix_ns;
    uint32_t launcher_pid;
    char backends[64];
    char run_folder[PATH_MAX];
};

struct recorder {
    _Alignas(64) atomic_uint lock;
    _Alignas(64) uint32_t vacant_live; /* the first free slot of the live table, plus one */
    uint32_t device_count;
    struct store store;
    bool cannot_open;
    bool logs; /* recording is on, and no window keeps events out of the rings */
    bool has_logged;
    uint64_t step_ranges, optimizer_steps;
    uint32_t first_call, last_call; /* the correlations of the calls that were logged since `logs` was last off */
    _Atomic uint64_t stuck_at;
    struct map stacks, script_frames, range_totals, metadata, notes, sampled_pools;
    uint64_t stacks_generation;
    struct pool_segment *pool_segments;
    atomic_size_t pool_segment_count;
    struct tracked_device devices[SPOOL_MAX_DEVICES];
    struct modules modules;
};

extern struct settings settings;
extern struct recorder recorder;

enum visit_need {
    VISIT_STACK = 1, /* while recording */
    VISIT_OPENS = 2, /* reason enough to create the spool */
};

/* One thread's turn in the recorder, and one transaction. */
struct visit {
    uint64_t time_ns;
    int saved_errno;
    spool_ref stack; /* if it was recognized; else it is in this thread's workspace */
    size_t depth;
    uint64_t stack_hash, generation;
    uint64_t stack_key; /* under which this thread can recognize it next time, or 0 */
};

/* False if the event cannot be recorded; then there is nothing to leave. */
bool recorder_enter(struct visit *visit, unsigned needs);
void recorder_leave(const struct visit *visit);
/* For a visit that makes several events: commits, and moves its time on. */
void recorder_next_event(struct visit *visit);

/* process.c */
void process_init(void);
bool process_open_spool(uint64_t time_ns);

/* stacks.c */
void stacks_capture(struct visit *visit, struct workspace *workspace);
spool_ref stacks_intern(const struct visit *visit);

/* devices.c: NULL if there is no room for another. */
struct tracked_device *devices_get(struct device_key key);
struct tracked_device *devices_find(struct device_key key);
void devices_begin_region(void);

/* ledger.c: the figures that are exact for the whole run. */
bool ledger_open_account(struct tracked_device *device, spool_ref stack, uint32_t *account);
uint32_t ledger_account_for(struct tracked_device *device, spool_ref stack);
enum ledger_change { LEDGER_ALLOC, LEDGER_FREE, LEDGER_UNDO_FREE };
void ledger_post(const struct spool_entry *memory, enum ledger_change change, uint64_t time_ns, uint64_t driver_ns);
void ledger_reset_peak(struct tracked_device *device, uint64_t time_ns);

/* blocks.c */
void blocks_add(struct visit *visit, struct tracked_device *device, const struct allocation *allocation,
                spool_ref pool);
bool blocks_remove(struct visit *visit, struct tracked_device *device, bool is_segment,
                   const struct allocation *allocation, struct free_receipt *receipt);

/* pools.c: the pools that the program declares. */
void pools_declare(const struct tracked_device *device, const struct allocation *segment, spool_ref pool);
void pools_add_segment(const struct allocation *segment);
void pools_forget(struct visit *visit, struct tracked_device *device, uint64_t address);
void pools_track_alloc(struct allocation *block);
void pools_track_free(const struct allocation *block);

/* framework.c */
void framework_tell_switches(void);

/* windows.c: which stretches of the run the rings keep. */
void windows_set_standing(const struct trace_request *request, uint64_t time_ns);
/* Call when `attention_ns` has come, and whenever recording is turned on or off. */
void windows_advance(uint64_t time_ns);
/* Gives whether the range begins a step. If so, call windows_announce_step() after leaving the recorder. */
bool windows_range_opens(const char *name, uint64_t time_ns);
void windows_announce_step(void);

/* ranges.c */
void ranges_end_thread(void);

/* metadata.c: `chain` with one more pair, or as it was if there is no room. */
spool_ref metadata_add(spool_ref chain, const char *key, const char *value);

/* notes.c */
void notes_add(const char *text);

/* spans.c */
void spans_push(const struct spool_span *span);
