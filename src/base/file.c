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

enum { MOST_LINKS = 40 };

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

/* The number of the open descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. */
static int descriptor_named(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/", NULL};
    if (text_is(path, FILE_STANDARD_OUTPUT))
        return STDOUT_FILENO;
    const char *number = text_base_name(path);
    size_t digits = strspn(number, "0123456789");
    if (!text_starts_any(path, folders) || !digits || digits > 9 || number[digits])
        return -1;
    return (int)strtol(number, NULL, 10);
}

/* Replaces a symbolic link by what it points to, which need not exist yet. On failure, errno says why. */
static bool follow_links(char *path) {
    for (int hops = 0; hops < MOST_LINKS; hops++) {
        char target[PATH_MAX];
        ssize_t length = descriptor_named(path) < 0 ? readlink(path, target, sizeof target) : -1;
        if (length < 0)
            return true;
        const char *slash = strrchr(path, '/');
        size_t kept = slash && target[0] != '/' ? (size_t)(slash - path) + 1 : 0;
        if (kept + (size_t)length >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(path + kept, target, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    errno = ELOOP;
    return false;
}

bool file_create(struct output_file *file, const char *path, struct error *error) {
    file->failure = 0;
    file->temporary[0] = '\0';
    if (!*path || strlen(path) >= sizeof file->path)
        return fail(error, "the output's name is %s", *path ? "too long" : "empty");
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* The kernel may refuse to follow a stranger's link in a shared folder. Following it ourselves would undo that. */
    if (!exists && errno == EACCES)
        return fail(error, "cannot write %s: %s", path, strerror(errno));
    if (text_ends(path, "/") || (exists && S_ISDIR(status.st_mode)))
        return fail(error, "cannot write %s: it is a folder", path);
    snprintf(file->path, sizeof file->path, "%s", path);
    if (!follow_links(file->path))
        return fail(error, "cannot write %s: %s", path, strerror(errno));
    /* Opening such a path anew would lose the place in the file, and with it the meaning of the shell's `>>`. */
    int open_already = descriptor_named(file->path);
    if (open_already >= 0)
        file->descriptor = fcntl(open_already, F_DUPFD_CLOEXEC, 0);
    else if (exists && !S_ISREG(status.st_mode))
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    else if (exists || make_folders(file->path, error))
        file->descriptor = open_temporary(file);
    else
        return false;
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
