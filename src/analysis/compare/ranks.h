/* Many processes: which belong to one run, which are ranks, and which needs the most. */
#pragma once

#include "analysis/compare/footprint.h"

/* What is kept of one process's profile. Texts are never NULL. */
struct process {
    size_t file; /* its place among the inputs */
    const char *host, *job, *command;
    const char *device_uuid; /* of the device that gives its figures */
    int64_t rank;            /* -1 if none */
    uint32_t pid, launcher_pid;
    int64_t start_unix_ns, end_unix_ns; /* 0 and 0 if unknown */
    unsigned detail;                    /* of two files of one process, the one with the greater is used */
    uint64_t failures;
    struct footprint footprint; /* of its fullest device; all zero if it has no memory data */

    /* ranks_sort_out sets these. */
    bool is_copy;           /* another file has the same process in more detail */
    bool is_of_earlier_run; /* than the latest one's ranks */
    /* A data loader started it, which its stacks may have shown already; or another has a better claim to its rank. */
    bool is_worker;
};

struct processes {
    struct process *items;
    size_t count, capacity;
};

/* Marks copies, the ranks of earlier runs and workers. The order is left as it is. */
void ranks_sort_out(struct processes *processes);
/* By rank, each before its workers; those with no rank last, in the order of their files. */
void ranks_sort(struct processes *processes);

/* `typical` has the median peak of the others, or is NULL if there are none. Workers are left out; so are processes
 * with no rank, such as a launcher, if some have one. Among those with no rank, only the highest one's like count
 * towards the median. */
struct extremes {
    const struct process *highest, *typical;
};

/* There must be a process. */
struct extremes ranks_compare(const struct processes *processes);
bool extremes_stand_apart(struct extremes extremes);
