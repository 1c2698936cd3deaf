/* An unpacked source, being read from start to end through a window. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "import/unpack/source.h"

/* This many zero bytes follow `end`, so that scanners may read ahead. */
enum { INPUT_PADDING = 64 };

struct input {
    const char *plain_path; /* NULL unless these are the very bytes of a file that can be opened again */
    char *at, *end;         /* the bytes at hand; a reader moves `at` */
    bool ended;             /* there are none beyond these */
    struct error damage;    /* why it ended early, if it did */
    bool is_other_data;     /* a reader sets this when it fails because the file is no recording at all */
    uint64_t file_bytes;    /* 0 for a pipe */

    /* If it is set, it is shown the bytes that are read from then on. */
    void (*watcher)(void *state, const char *bytes, size_t size);
    void *watcher_state;

    const struct source_file *file;
    struct pieces_reader *pieces;
    struct buffer window;
    uint64_t window_offset;
};

/* The source is the input's until that is closed. */
void input_open(struct input *input, struct source *source);
void input_close(struct input *input);

/* The slow part of input_need: it reads on, and says whether `size` bytes are then at hand. */
bool input_refill(struct input *input, size_t size);

/* Whether `size` bytes are at hand, after reading on if need be. That moves them, and forgets what is before `at`. */
static inline bool input_need(struct input *input, size_t size) {
    return (size_t)(input->end - input->at) >= size || input_refill(input, size);
}

static inline size_t input_size(const struct input *input) {
    return (size_t)(input->end - input->at);
}

/* The offset of `at` in the unpacked bytes. */
static inline uint64_t input_offset(const struct input *input) {
    return input->window_offset + (uint64_t)(input->at - input->window.items);
}

/* Whether the bytes at hand start so. */
bool input_starts(const struct input *input, const char *bytes, size_t size);
void input_skip_byte_order_mark(struct input *input);
/* Gives the next byte that is not white space, without passing it; 0 at the end. */
char input_skip_spaces(struct input *input);
/* Reads to the end. Gives how many bytes that passed, without the white space or zeroes that they end in. */
uint64_t input_pass_rest(struct input *input);
