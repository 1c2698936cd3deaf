/* Where each release of CPython keeps what we read, in bytes, on 64-bit systems and with the GIL. A member is 0 in a
 * release that lacks it. tests/e2e/test_python_releases.py holds every number to that release's own headers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct layout {
    int minor;
    /* Of the thread's state. Up to 3.12 it points to a record on the C stack for each run of the interpreter. */
    uint8_t frame, run, run_previous;
    bool frame_is_in_run;
    /* Of a frame. Before 3.12 a flag marks the first of a run; since then an extra frame on the C stack does. */
    uint8_t previous, code, instruction, is_entry, owner;
    uint16_t first_local;
    /* Since 3.14 a frame's code and locals are tagged. Without these bits, each is an object's address or NULL. */
    uint8_t reference_tag;
    /* Of a code object. 3.10 has an instruction's index, and the others its address. */
    uint8_t file, name, first_line, line_table, instructions, first_traceable;
    /* The size that the type of code objects gives for them. */
    uint8_t code_bytes;
    /* Of a string: where its characters start. */
    uint8_t ascii, wide;
};

enum { PYTHON_3_10, PYTHON_3_11, PYTHON_3_12, PYTHON_3_13, PYTHON_3_14, PYTHON_3_15 };

// clang-format off
static const struct layout layouts[] = {
    [PYTHON_3_10] = {
        .minor = 10,
        .frame = 24, .run = 48, .run_previous = 8,
        .previous = 24, .code = 32, .instruction = 96, .first_local = 352,
        .file = 104, .name = 112, .first_line = 40, .line_table = 120,
        .code_bytes = 176,
        .ascii = 48, .wide = 72,
    },
    [PYTHON_3_11] = {
        .minor = 11,
        .frame = 8, .run = 56, .run_previous = 16, .frame_is_in_run = true,
        .previous = 48, .code = 32, .instruction = 56, .is_entry = 68, .first_local = 72,
        .file = 112, .name = 128, .first_line = 72, .line_table = 136, .instructions = 184, .first_traceable = 168,
        .code_bytes = 184,
        .ascii = 48, .wide = 72,
    },
    [PYTHON_3_12] = {
        .minor = 12,
        .frame = 0, .run = 56, .run_previous = 8, .frame_is_in_run = true,
        .previous = 8, .code = 0, .instruction = 56, .owner = 70, .first_local = 72,
        .file = 112, .name = 128, .first_line = 68, .line_table = 136, .instructions = 192, .first_traceable = 176,
        .code_bytes = 192,
        .ascii = 40, .wide = 56,
    },
    [PYTHON_3_13] = {
        .minor = 13,
        .frame = 72,
        .previous = 8, .code = 0, .instruction = 56, .owner = 70, .first_local = 72,
        .file = 112, .name = 128, .first_line = 68, .line_table = 136, .instructions = 200, .first_traceable = 184,
        .code_bytes = 200,
        .ascii = 40, .wide = 56,
    },
    [PYTHON_3_14] = {
        .minor = 14,
        .frame = 72,
        .previous = 8, .code = 0, .instruction = 56, .owner = 74, .first_local = 80, .reference_tag = 1,
        .file = 112, .name = 128, .first_line = 68, .line_table = 136, .instructions = 208, .first_traceable = 192,
        .code_bytes = 208,
        .ascii = 40, .wide = 56,
    },
    [PYTHON_3_15] = {
        .minor = 15,
        .frame = 72,
        .previous = 8, .code = 0, .instruction = 56, .owner = 74, .first_local = 80, .reference_tag = 1,
        .file = 112, .name = 128, .first_line = 68, .line_table = 136, .instructions = 208, .first_traceable = 192,
        .code_bytes = 208,
        .ascii = 40, .wide = 56,
    },
};
// clang-format on

/* These are the same in every release. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    TYPE_OBJECT_BYTES = 32,
    TEXT_STATE = 32,
    /* Bits of that state. The width takes three. */
    TEXT_WIDTH_BIT = 2,
    TEXT_COMPACT_BIT = 5,
    TEXT_ASCII_BIT = 6,
    INSTRUCTION_BYTES = 2,
    FIRST_OWNER_ON_C_STACK = 3,
};
