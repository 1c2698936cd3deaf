/* Questions about the program being recorded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Why no library can be loaded into it, as the rest of a sentence; NULL if nothing stands in the way. */
const char *program_obstacle(const char *name);

struct process_status {
    bool runs;    /* false for a process that has ended, even if nobody has waited for it yet */
    bool is_busy; /* it is computing or waiting for a disk, and not asleep */
    bool first_thread_has_ended, is_in_exec;
    uint32_t parent;
    uint64_t start_ticks; /* since the machine started */
    char name[16];
};

/* All zero if there is no such process. */
struct process_status program_status(uint32_t pid);
bool program_still_runs(uint32_t pid);
bool program_descends_from(uint32_t pid, uint32_t ancestor);

/* The id of a thread that is not the process's first; or `pid`, if there is none. */
uint32_t program_other_thread(uint32_t pid);
