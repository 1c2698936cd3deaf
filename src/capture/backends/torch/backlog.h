/* Keeps the allocator's events about segments while the segments that came before them are being listed. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "capture/backends/torch/trace_entry.h"

enum backlog_state {
    BACKLOG_NONE,    /* all segments are known, and events are followed as they come */
    BACKLOG_GROWING, /* the list is awaited */
    BACKLOG_LOST,    /* there is no list, so the events are of no use */
};

extern _Atomic enum backlog_state backlog_state;

void backlog_begin(void);
/* False if the caller should follow the event itself. */
bool backlog_takes(const struct trace_entry *entry);
/* The list has this device as it is now, so its events so far are dropped. */
void backlog_restart(int device);
/* Hands the events to `follow`, and ends. With NULL, or if some could not be kept, it is lost instead. */
void backlog_end(void (*follow)(const struct trace_entry *entry));
/* Until the next backlog_begin. */
void backlog_lose(void);
void backlog_forked(void);
