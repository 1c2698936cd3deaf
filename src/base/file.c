#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

static bool make_folder(const char *path, struct error *error) {
    if (access(path, F_OK) == 0)
        return true;
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return fail(error, "cannot make the folder %s: %s", path, strerror(errno));
    return true;
}

static bool make_folders(char *path, struct error *error) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists = make_folder(path, error);
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

static int open_temporary(struct output_file *file) {
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash ? (int)(slash - file->path) + 1 : 0;
    int length = snprintf(file->temporary, sizeof file->temporary, "%.*s.memprof-%d-%llx.tmp", folder_length,
                          file->path, getpid(), (unsigned long long)clock_now_ns());
    if (length >= (int)sizeof file->temporary) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

bool file_create(struct output_file *file, const char *path, struct error *error) {
    file->failure = 0;
    file->temporary[0] = '\0';
    if (!*path || strlen(path) >= sizeof file->path)
        return fail(error, "the output's name is %s", *path ? "too long" : "empty");
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (text_ends(path, "/") || (exists && S_ISDIR(status.st_mode)))
        return fail(error, "cannot write %s: it is a folder", path);
    bool in_place = exists && !S_ISREG(status.st_mode);
    /* Through a symbolic link, the file that it points to is replaced. */
    bool is_resolved = exists && !in_place && realpath(path, file->path);
    if (!is_resolved)
        snprintf(file->path, sizeof file->path, "%s", path);
    if (!exists && !make_folders(file->path, error))
        return false;
    file->descriptor = in_place ? open(path, O_WRONLY | O_CLOEXEC) : open_temporary(file);
    if (file->descriptor < 0)
        return fail(error, "cannot write %s: %s", path, strerror(errno));
    return true;
}

bool file_size_allowed(size_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || size <= limit.rlim_cur;
}

int file_reserve(int descriptor, size_t offset, size_t size) {
    if (!file_size_allowed(offset + size))
        return EFBIG;
    int failure;
    do {
        failure = posix_fallocate(descriptor, (off_t)offset, (off_t)size);
    } while (failure == EINTR);
    return failure;
}

uint64_t file_modified_ns(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
}

void file_write(struct output_file *file, const void *bytes, size_t size) {
    if (file->temporary[0] && !file->failure && !file_size_allowed((size_t)lseek(file->descriptor, 0, SEEK_CUR) + size))
        file->failure = EFBIG;
    const char *at = bytes;
    while (size && !file->failure) {
        ssize_t written = write(file->descriptor, at, size);
        if (written >= 0) {
            at += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            file->failure = errno;
        }
    }
}

bool file_commit(struct output_file *file, struct error *error) {
    if (close(file->descriptor) != 0 && !file->failure)
        file->failure = errno;
    if (file->temporary[0] && !file->failure && rename(file->temporary, file->path) != 0)
        file->failure = errno;
    if (!file->failure)
        return true;
    if (file->temporary[0])
        unlink(file->temporary);
    return fail(error, "cannot write %s: %s", file->path, strerror(file->failure));
}

void file_discard(struct output_file *file) {
    close(file->descriptor);
    if (file->temporary[0])
        unlink(file->temporary);
}

bool file_save(const char *path, const void *bytes, size_t size, struct error *error) {
    struct output_file file;
    if (!file_create(&file, path, error))
        return false;
    file_write(&file, bytes, size);
    return file_commit(&file, error);
}

bool file_can_create(const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true; /* opening it would end its reader's input */
    struct output_file file;
    if (!file_create(&file, path, error))
        return false;
    /* A full disk still takes an empty file. */
    if (file.temporary[0])
        file_write(&file, "", 1);
    file_discard(&file);
    if (file.failure)
        return fail(error, "cannot write %s: %s", path, strerror(file.failure));
    return true;
}
