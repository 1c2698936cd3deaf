/* How the process was asked to record. It is read once, never changes, and holds in a forked child too. */
#pragma once

#include <limits.h>

#include "capture/recorder/recorder.h"

struct settings {
    uint64_t origin_ns, origin_unix_ns; /* the spool's times count from here */
    bool launched;                      /* by `memprof record` */
    uint32_t launcher_pid;
    char run_folder[PATH_MAX]; /* the launcher's */
    uint64_t max_entries, spool_bytes;
    struct trace_request request;
    struct recorder_choices choices;
    char backends[64];
};

extern struct settings settings;

/* From the environment. What is missing or malformed gets its default. */
void settings_read(void);

/* A time of clock_now_ns() as the spool has it. An earlier one than the origin becomes 0. */
static inline uint64_t settings_since_origin(uint64_t time_ns) {
    return time_ns > settings.origin_ns ? time_ns - settings.origin_ns : 0;
}
