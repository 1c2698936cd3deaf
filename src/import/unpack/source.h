/* Bytes that are read once, from start to end: those of a file, or of something that is packed inside one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    SOURCE_HEAD_BYTES = 512,
    SOURCE_MAX_DEPTH = 4, /* a gzipped page in a tar archive that is itself compressed */
};

/* A file that is being read, and what all the sources inside it share. */
struct source_file {
    const char *path; /* NULL for standard input */
    int descriptor;
    uint64_t size_bytes; /* 0 for a pipe */
    /* How much has been read at each depth. That of the file itself is first. */
    uint64_t read_bytes[SOURCE_MAX_DEPTH + 1];
    struct error damage; /* the first reason why a source ended early */
    bool expands_too_far;
    bool has_stray_bytes; /* compressed data is followed by something else */
};

/* Gives at most `size` bytes, and none only at the end. */
typedef size_t source_puller(void *state, char *into, size_t size);

struct source {
    struct source_file *file;
    int depth; /* how many times it was packed */
    /* Its first bytes, for telling what it is. They are still to be read, and a zero follows them. */
    char head[SOURCE_HEAD_BYTES + 1];
    size_t head_size;

    source_puller *pull;
    void *state;
    size_t head_taken;
    bool has_ended;
};

/* The path `-` is standard input. A file that opened must be closed, and `path` must outlive it. */
bool source_open_file(struct source *source, struct source_file *file, const char *path, struct error *error);
void source_close_file(struct source_file *file);

/* `outer` must be less deep than SOURCE_MAX_DEPTH. */
void source_open_inside(struct source *source, const struct source *outer, source_puller *pull, void *state);

/* Gives fewer than `size` bytes only at the end. */
size_t source_read(struct source *source, char *into, size_t size);
/* Reads to the end, and gives the number of bytes passed. */
uint64_t source_pass_rest(struct source *source);
bool source_starts(const struct source *source, const char *bytes, size_t size);

/* The text continues a sentence that starts with the file's name. Only the first is kept, since it causes the rest. */
void source_note_damage(const struct source *source, const char *format, ...) PRINTF_LIKE(2, 3);
