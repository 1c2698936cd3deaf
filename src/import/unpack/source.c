#include "import/unpack/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "format/expansion.h"

void source_note_damage(const struct source *source, const char *format, ...) {
    struct error *damage = &source->file->damage;
    if (damage->text[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(damage->text, sizeof damage->text, format, arguments);
    va_end(arguments);
}

/* Each depth is held to the size of the file itself, so packing twice does not multiply the limit. */
static size_t pull_fully(struct source *source, char *into, size_t size) {
    struct source_file *file = source->file;
    size_t filled = 0;
    while (filled < size && !source->has_ended) {
        size_t got = source->pull(source->state, into + filled, size - filled);
        filled += got;
        file->read_bytes[source->depth] += got;
        if (file->read_bytes[0] < expansion_least_stored_bytes(file->read_bytes[source->depth]))
            file->expands_too_far = true;
        source->has_ended = !got || file->expands_too_far;
    }
    return filled;
}

size_t source_read(struct source *source, char *into, size_t size) {
    size_t from_head = LESSER(size, source->head_size - source->head_taken);
    memcpy(into, source->head + source->head_taken, from_head);
    source->head_taken += from_head;
    return from_head + pull_fully(source, into + from_head, size - from_head);
}

uint64_t source_pass_rest(struct source *source) {
    char passed[16 * KIB];
    uint64_t total = 0;
    for (size_t got = 1; got; total += got)
        got = source_read(source, passed, sizeof passed);
    return total;
}

bool source_starts(const struct source *source, const char *bytes, size_t size) {
    return source->head_size >= size && memcmp(source->head, bytes, size) == 0;
}

void source_open_inside(struct source *source, const struct source *outer, source_puller *pull, void *state) {
    *source = (struct source){.file = outer->file, .depth = outer->depth + 1, .pull = pull, .state = state};
    source->head_size = pull_fully(source, source->head, SOURCE_HEAD_BYTES);
}

static size_t pull_from_file(void *state, char *into, size_t size) {
    const struct source *source = state;
    ssize_t got;
    do {
        got = read(source->file->descriptor, into, size);
    } while (got < 0 && errno == EINTR);
    if (got >= 0)
        return (size_t)got;
    source_note_damage(source, "cannot be read to its end: %s", strerror(errno));
    return 0;
}

static bool open_standard_input(int *descriptor, struct error *error) {
    static bool was_read;
    if (was_read)
        return fail(error, "would have to be read twice; save it in a file first");
    if (isatty(STDIN_FILENO))
        return fail(error, "is a terminal; pipe a file into memprof, or give its name");
    was_read = true;
    *descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return true;
}

bool source_open_file(struct source *source, struct source_file *file, const char *path, struct error *error) {
    *file = (struct source_file){.path = text_is(path, "-") ? NULL : path};
    if (file->path)
        file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    else if (!open_standard_input(&file->descriptor, error))
        return false;
    if (file->descriptor < 0)
        return fail(error, "%s", strerror(errno));
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 || S_ISDIR(status.st_mode)) {
        close(file->descriptor);
        return fail(error, "is a folder, not a file; give one of the files in it");
    }
    file->size_bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    *source = (struct source){.file = file, .pull = pull_from_file, .state = source};
    source->head_size = pull_fully(source, source->head, SOURCE_HEAD_BYTES);
    return true;
}

void source_close_file(struct source_file *file) {
    close(file->descriptor);
}
