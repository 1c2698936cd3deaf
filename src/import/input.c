#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/progress.h"

/* Real snapshots and traces expand less than 100 times. */
enum { READ_BYTES = 256 * 1024, FREELY_UNPACKED_BYTES = 32 << 20, MOST_EXPANSION = 500 };

bool input_open(struct input *input, const char *path, struct error *error) {
    *input = (struct input){.path = path};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0)
        return fail(error, "%s", strerror(errno));
    if (fstat(descriptor, &status) != 0 || S_ISDIR(status.st_mode)) {
        close(descriptor);
        return fail(error, "is a folder, not a file");
    }
    input->file = gzdopen(descriptor, "rb");
    if (!input->file)
        out_of_memory();
    gzbuffer(input->file, READ_BYTES / 4);
    input->file_bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    input->is_plain_file = S_ISREG(status.st_mode) && gzdirect(input->file);
    vec_reserve(&input->window, READ_BYTES + INPUT_PADDING);
    input->at = input->end = input->window.items;
    input_refill(input, READ_BYTES);
    return true;
}

void input_close(struct input *input) {
    gzclose(input->file);
    vec_free(&input->window);
}

static void note_damage(struct input *input) {
    int code;
    gzerror(input->file, &code);
    if (code == Z_ERRNO)
        error_set(&input->damage, "cannot be read to its end: %s", strerror(errno));
    else if (code != Z_OK)
        error_set(&input->damage, code == Z_BUF_ERROR ? "is a gzip file that is cut short" : "is a damaged gzip file");
}

bool input_refill(struct input *input, size_t size) {
    if (input->ended)
        return false;
    if (input->file_bytes)
        progress_show("reading", (uint64_t)gzoffset(input->file), input->file_bytes);
    struct buffer *window = &input->window;
    input->window_offset = input_offset(input);
    window->count = input_size(input);
    memmove(window->items, input->at, window->count);
    /* A piece at a time, so that a false length in a file costs no memory. */
    while (window->count < size && !input->ended) {
        vec_reserve(window, window->count + READ_BYTES + INPUT_PADDING);
        int got = gzread(input->file, window->items + window->count, READ_BYTES);
        window->count += got > 0 ? (size_t)got : 0;
        input->ended = got < READ_BYTES;
        if (input->ended)
            note_damage(input);
        uint64_t unpacked_bytes = input->window_offset + window->count;
        input->expands_too_far = unpacked_bytes > FREELY_UNPACKED_BYTES && input->file_bytes && !input->is_plain_file &&
                                 unpacked_bytes / MOST_EXPANSION > (uint64_t)gzoffset(input->file);
        input->ended |= input->expands_too_far;
    }
    memset(window->items + window->count, 0, INPUT_PADDING);
    input->at = window->items;
    input->end = window->items + window->count;
    return window->count >= size;
}

bool input_starts(const struct input *input, const char *bytes, size_t size) {
    return input_size(input) >= size && memcmp(input->at, bytes, size) == 0;
}

void input_skip_byte_order_mark(struct input *input) {
    input->at += input_starts(input, "\xef\xbb\xbf", 3) ? 3 : 0;
}

char input_skip_spaces(struct input *input) {
    for (; input_need(input, 1); input->at++)
        if (*input->at != ' ' && *input->at != '\n' && *input->at != '\r' && *input->at != '\t')
            return *input->at;
    return 0;
}
