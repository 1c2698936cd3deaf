/* Writing a file so that a failure never leaves half of one, nor harms the one that was there. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

#define FILE_STANDARD_OUTPUT "/dev/stdout"

struct output_file {
    int descriptor;
    int failure; /* errno of the first write that failed */
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* empty for a pipe, a device or an open descriptor, which is written in place */
};

/* Makes the missing folders, and writes through a symbolic link. A file that opened must be committed or discarded. */
bool file_create(struct output_file *file, const char *path, struct error *error);
void file_write(struct output_file *file, const void *bytes, size_t size);
bool file_commit(struct output_file *file, struct error *error);
void file_discard(struct output_file *file);

/* All of the above at once. */
bool file_save(const char *path, const void *bytes, size_t size, struct error *error);

/* Whether the file could be written, for finding that out before a long wait. It makes only the folders. */
bool file_can_create(const char *path, struct error *error);

/* Whether a file may have this size. Going past the limit would raise SIGXFSZ. */
bool file_size_allowed(size_t size);

/* Sets disk space aside for `size` bytes at `offset`, so that writing them cannot fail. Returns 0 or an errno value.
 * It allocates no memory and raises no signal, so the recorder may call it. */
int file_reserve(int descriptor, size_t offset, size_t size);

/* When the file was last written, in nanoseconds since 1970. */
uint64_t file_modified_ns(const struct stat *status);
