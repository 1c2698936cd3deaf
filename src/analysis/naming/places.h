/* A place in a program, and how it is written. */
#pragma once

#include "profile/profile.h"

/* It has a file and a line; or else a module and an offset; or, like an operator, only a name. Absent texts are "". */
struct place {
    const char *function; /* "" for code that has no symbol */
    const char *file, *module;
    uint32_t line;
    uint64_t offset;
};

/* Its texts are the profile's, or live in the arena. */
struct place place_of_frame(const struct profile *profile, const struct frame *frame, struct arena *arena);

/* Puts the places of one function in the order of the source. */
static inline uint64_t place_position(const struct place *place) {
    return place->line ? place->line : place->offset;
}

struct spelling {
    bool with_files, with_lines; /* lines include offsets */
    size_t folders;              /* how many to show above each file */
};

/* "train.py:88 step", "Buffer::Buffer @0xa8820" or "app+0x1f40" */
const char *place_label(const struct place *place, struct spelling spelling, struct arena *arena);
/* The file as a label shows it, such as "train.py"; "" if the place has none. */
const char *place_file_label(const struct place *place, size_t folders, struct arena *arena);
