/* Which stretches of the run the rings keep. There is no timer: each event first asks whether a window is due.
 * The standing window is the one that the launcher or memprof_start asked for; `memprof trace` can demand another. */
#pragma once

#include "capture/recorder/recorder.h"
#include "capture/recorder/tables/store.h"

/* What is being kept at present. Only windows.c writes these; they are here since each event reads them. */
extern struct gates {
    /* These three may be read without the lock, and outlive a reset. */
    atomic_bool recording;
    atomic_uint switches;        /* enum trace_switch */
    atomic_bool limits_activity; /* the standing request wants it for a part of the run, or not at all */

    bool logs; /* recording is on, and no window keeps events out of the rings */
    bool has_logged;
} gates;

static inline bool windows_are_recording(void) {
    return atomic_load_explicit(&gates.recording, memory_order_relaxed);
}

static inline bool windows_want_stacks(void) {
    return gates.recording && (gates.switches & TRACE_STACKS);
}

/* At start-up, with no spool yet. */
void windows_init(const struct trace_request *request, bool recording);
/* Puts the standing request into a new spool. */
void windows_begin(struct store *store, uint64_t time_ns);
void windows_set_standing(struct store *store, const struct trace_request *request, uint64_t time_ns);
/* The rings follow at the next windows_advance or windows_set_standing. */
void windows_set_recording(bool recording);
/* Opens and closes the windows that are due. Call it when the spool's `attention_ns` has come. */
void windows_advance(struct store *store, uint64_t time_ns);

/* Gives whether the range begins a step, and if so counts it. */
bool windows_range_opens(struct store *store, const char *name, uint64_t time_ns);
void windows_optimizer_stepped(struct store *store, uint64_t time_ns);

/* Whether the activity happened in a window that wants it, or was queued by a call that did. */
bool windows_admit(const struct store *store, const struct activity *activity);
/* Whether a window that wants activity is open, or will be within `lead_ns` or one step. */
bool windows_open_or_near(const struct store *store, uint64_t time_ns, uint64_t lead_ns);
void windows_reset(void);
