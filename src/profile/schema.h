/* How the model's records map to the numbered tables and columns of snap.bin, for its reader and its writer alike.
 * docs/format.md lists them. The numbers are a promise: add, never renumber. */
#pragma once

#include "profile/profile.h"

/* What a column's values name, so that a reader can check them all in one place. */
enum column_domain { ANY_NUMBER, A_TEXT, A_STACK, A_METADATA, A_LANE, A_TIME, A_SIZE, DOMAINS };

/* A column's number is its place in its table's list, from 1. */
struct column {
    uint32_t offset;
    uint8_t width;
    uint8_t domain;
    uint8_t is_delta; /* stored as the difference from the row before */
};

enum table_owner { OF_PROFILE, OF_DEVICE };
enum table_section { SECTION_SUMMARY, SECTION_HISTORY, SECTION_ACTIVITY, SECTIONS };

struct table {
    uint32_t number;
    enum table_section section;
    enum table_owner owner;
    size_t rows_offset; /* of its VEC in the owner */
    size_t row_bytes;
    const struct column *columns;
    size_t column_count;
};

/* The layout that every VEC shares. */
struct any_rows {
    char *items;
    size_t count, capacity;
};

/* These come first, in this order, and are not VECs of an owner. */
enum { TABLE_TEXTS = 1, TABLE_FRAMES, TABLE_STACKS, TABLE_METADATA, TABLE_RUN };
enum { TABLE_DEVICES = TABLE_RUN + 1 };
extern const struct table schema_frames, schema_run;

extern const struct table schema_tables[];
extern const size_t schema_table_count;
extern const char *const schema_section_tags[SECTIONS];
