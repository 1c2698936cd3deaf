#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "format/expansion.h"
#include "import/pieces.h"

bool input_open(struct input *input, const char *path, struct error *error) {
    *input = (struct input){.path = path};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0)
        return fail(error, "%s", strerror(errno));
    if (fstat(descriptor, &status) != 0 || S_ISDIR(status.st_mode)) {
        close(descriptor);
        return fail(error, "is a folder, not a file; give one of the files in it");
    }
    input->pieces = pieces_open(descriptor, !S_ISREG(status.st_mode));
    input->file_bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    vec_reserve(&input->window, PIECE_BYTES + INPUT_PADDING);
    input->at = input->end = input->window.items;
    input_refill(input, PIECE_BYTES);
    return true;
}

void input_close(struct input *input) {
    pieces_close(input->pieces);
    vec_free(&input->window);
}

static void note_damage(struct input *input, struct piece last) {
    if (last.zlib_status == Z_ERRNO)
        error_set(&input->damage, "cannot be read to its end: %s", strerror(last.system_error));
    else if (last.zlib_status == Z_BUF_ERROR)
        error_set(&input->damage, "is a gzip file that is cut short");
    else if (last.zlib_status != Z_OK)
        error_set(&input->damage, "is a damaged gzip file");
}

static void add_piece(struct input *input) {
    struct buffer *window = &input->window;
    vec_reserve(window, window->count + PIECE_BYTES + INPUT_PADDING);
    struct piece piece = pieces_next(input->pieces, window->items + window->count);
    window->count += piece.size;
    uint64_t unpacked_bytes = input->window_offset + window->count;
    input->is_plain_file = input->file_bytes && !piece.was_gzipped;
    input->expands_too_far =
        input->file_bytes && piece.was_gzipped && piece.file_offset < expansion_least_stored_bytes(unpacked_bytes);
    input->ended = piece.size < PIECE_BYTES || input->expands_too_far;
    if (piece.size < PIECE_BYTES)
        note_damage(input, piece);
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
