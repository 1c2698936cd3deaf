#include "import/input.h"

#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "import/pieces.h"

void input_open(struct input *input, struct source *source) {
    const struct source_file *file = source->file;
    *input = (struct input){.file = file, .file_bytes = file->size_bytes};
    if (file->size_bytes && !source->depth)
        input->plain_path = file->path;
    input->pieces = pieces_open(source);
    vec_reserve(&input->window, PIECE_BYTES + INPUT_PADDING);
    input->at = input->end = input->window.items;
    input_refill(input, PIECE_BYTES);
}

void input_close(struct input *input) {
    pieces_close(input->pieces);
    vec_free(&input->window);
}

static void add_piece(struct input *input) {
    struct buffer *window = &input->window;
    vec_reserve(window, window->count + PIECE_BYTES + INPUT_PADDING);
    struct piece piece = pieces_next(input->pieces, window->items + window->count);
    if (input->watcher)
        input->watcher(input->watcher_state, window->items + window->count, piece.size);
    window->count += piece.size;
    input->ended = piece.size < PIECE_BYTES;
    if (input->ended)
        input->damage = input->file->damage;
    if (input->file_bytes)
        progress_show("reading", piece.file_offset, input->file_bytes);
}

bool input_refill(struct input *input, size_t size) {
    if (input->ended)
        return false;
    struct buffer *window = &input->window;
    input->window_offset = input_offset(input);
    window->count = input_size(input);
    memmove(window->items, input->at, window->count);
    /* A piece at a time, so that a false length in a file costs no memory. */
    while (window->count < size && !input->ended)
        add_piece(input);
    memset(window->items + window->count, 0, INPUT_PADDING);
    input->at = window->items;
    input->end = window->items + window->count;
    return window->count >= size;
}

bool input_starts(const struct input *input, const char *bytes, size_t size) {
    return input_size(input) >= size && memcmp(input->at, bytes, size) == 0;
}

void input_skip_byte_order_mark(struct input *input) {
    if (input_starts(input, "\xef\xbb\xbf", 3))
        input->at += 3;
}

char input_skip_spaces(struct input *input) {
    while (input_need(input, 1)) {
        char next = *input->at;
        if (next != ' ' && next != '\n' && next != '\r' && next != '\t')
            return next;
        input->at++;
    }
    return 0;
}

uint64_t input_pass_rest(struct input *input) {
    uint64_t start = input_offset(input), end = start;
    while (input_need(input, 1)) {
        char passed = *input->at++;
        if (passed && !strchr(" \n\r\t", passed))
            end = input_offset(input);
    }
    return end - start;
}
