/* What a walk of the job's objects finds: the path to each block. The rules of recorder.h hold. */
#pragma once

#include "base/walk.h"
#include "capture/recorder/recorder.h"

/* Of all devices together. */
struct spool_holding recorder_live_total(void);
/* 0 unless a live block starts at this address. */
uint64_t recorder_block_bytes(uint64_t address);
/* The addresses of the live blocks of a MiB or more, as far as there is room. Gives how many. */
size_t recorder_list_large_blocks(uint64_t *addresses, size_t room);

/* One walk may be under way at a time. False if nothing is live, and then there is no walk to end. */
bool recorder_walk_begin(enum walk_moment moment);
/* A walk of no moment. What it finds is only noted on tensors and stacks, as base/waits.h has it. */
bool recorder_walk_begin_for_habits(bool is_at_step);
/* `keeper` is what like blocks have in common, such as `losses`, and `path` is this one's own, such as `losses[3]`. */
void recorder_walk_found(uint64_t address, const char *keeper, const char *path);
/* Makes it the walk of its moment. One that is not ended is left out. */
void recorder_walk_end(bool is_complete);
void recorder_forget_walk(enum walk_moment moment);

struct walk_tally {
    uint64_t missed_bytes; /* that were live as it began, and that it did not find */
    uint64_t garbage_bytes;
};

/* Of the latest walk. */
struct walk_tally recorder_walk_tally(void);
/* Whether the walk of this moment was made after the latest allocation and the latest failure. */
bool recorder_walk_is_current(enum walk_moment moment);

/* ---- For `memprof dump` ---- */

/* Says that this process answers requests for a walk. */
void recorder_offer_walks(void);
/* The request that is waiting for an answer, or 0. */
uint64_t recorder_walk_request(void);
void recorder_answer_walk(uint64_t request, bool is_done);
