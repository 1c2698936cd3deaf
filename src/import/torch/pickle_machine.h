/* The state of a pickle that is being read, which pickle.c shares with its shortcut in pickle_entries.c. */
#pragma once

#include "import/torch/known_runs.h"
#include "import/torch/tree.h"

struct machine {
    struct input *input;
    struct tree *tree;
    struct error *error;
    struct values stack;
    VEC(size_t) marks;
    VEC(uint64_t) memo; /* values packed into a word; writers put only texts and containers here */
    bool rewrites_memo; /* no real writer does this; known runs could then have changed their meaning */
    struct known_runs runs;
    /* Each entry has its own copy of a text and of a pair, and they seldom differ from those of the entry before. */
    struct value last_text, last_pair;
    uint64_t last_pair_numbers[2];
};

enum { MEMO_TYPE_BITS = 2 };

static inline uint64_t memo_pack(struct value value) {
    return value.bits << MEMO_TYPE_BITS | value.type;
}

static inline struct value memo_unpack(uint64_t packed) {
    return (struct value){.type = packed & ((1 << MEMO_TYPE_BITS) - 1), .bits = packed >> MEMO_TYPE_BITS};
}

/* Reads and pushes the trace entries that the input starts with, as far as they are written in the usual way.
 * False if it took none. */
bool pickle_take_entries(struct machine *machine);
