/* A list of frames is a long run of references, and most of a pickle is the same few runs again and again. So we keep
 * the runs that have followed each pair of runs, and compare the input with those before parsing it. */
#pragma once

#include "profile/profile.h"

/* A list of frames that has been read before: the length of its bytes, and the stack that they make. */
struct known_run {
    uint32_t size;
    stack_id stack;
};

struct known_runs {
    struct intern_table bytes; /* of each run, once */
    VEC(stack_id) stacks;      /* of the same */
    size_t total_bytes;
    struct candidate *table;
    uint64_t context; /* a hash of the latest two runs */
    uint32_t last_run;
};

void known_runs_init(struct known_runs *runs);
void known_runs_free(struct known_runs *runs);

/* The run that these bytes start with, or one of size 0. */
struct known_run known_runs_take(struct known_runs *runs, const char *bytes, size_t size);
/* Keeps a run that was not found. It is at most a few kilobytes long. */
void known_runs_add(struct known_runs *runs, const char *bytes, size_t size, stack_id stack);
