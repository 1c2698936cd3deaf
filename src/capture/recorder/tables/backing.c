#include "capture/recorder/tables/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "format/launch.h"

void backing_hide(const struct store *store) {
    madvise(store->header, store->mapped_bytes, MADV_DONTFORK);
    madvise(store->header, store->mapped_bytes, MADV_DONTDUMP);
    /* After mlockall, the whole mapping would count against the program's limit. The sanitizers replace munlock. */
    syscall(SYS_munlock, store->header, store->mapped_bytes);
}

/* Space is reserved, since writing to a mapped page for which the disk has no room would be a SIGBUS in the program. */
static int copy_to(const struct store *store, int descriptor) {
    size_t size = store->header->size_bytes;
    int failure = file_reserve(descriptor, 0, size);
    for (size_t at = 0; !failure && at < size;) {
        ssize_t written = pwrite(descriptor, (char *)store->header + at, size - at, (off_t)at);
        if (written < 0 && errno != EINTR)
            failure = errno;
        if (written > 0)
            at += (size_t)written;
    }
    return failure;
}

/* Maps a file over the part of the spool that lies between two offsets. */
static int map_over(const struct store *store, int descriptor, size_t from, size_t to, int protection) {
    if (from == to)
        return 0;
    void *place = (char *)store->header + from;
    if (mmap(place, to - from, protection, MAP_SHARED | MAP_FIXED, descriptor, (off_t)from) == MAP_FAILED)
        return errno;
    return 0;
}

static int move_to(const struct store *store, int descriptor) {
    int failure = copy_to(store, descriptor);
    if (failure)
        return failure;
    /* Mapped elsewhere first: a file system that refuses shared mappings must not cost us the one we have. */
    void *trial = mmap(NULL, store->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (trial == MAP_FAILED)
        return errno;
    munmap(trial, store->mapped_bytes);
    return map_over(store, descriptor, 0, store->mapped_bytes, PROT_READ | PROT_WRITE);
}

int backing_move_to_file(struct store *store, const char *folder) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    snprintf(store->path, sizeof store->path, "%s/%d-XXXXXX" LAUNCH_SPOOL_SUFFIX, folder, getpid());
    int descriptor = mkostemps(store->path, sizeof LAUNCH_SPOOL_SUFFIX - 1, O_CLOEXEC);
    int failure = descriptor < 0 ? errno : move_to(store, descriptor);
    if (failure) {
        if (descriptor >= 0)
            unlink(store->path);
        store->path[0] = '\0';
    } else {
        store->backing = BACKED_BY_FILE;
        backing_hide(store);
        /* Each time that the system has written a page out, the next write to it is a fault. Large pages make that one
         * fault for 2 MiB of a ring, where the file system has them. */
        madvise(store->header, store->mapped_bytes, MADV_HUGEPAGE);
        /* The launcher holds the file open, so that deleting it loses nothing. */
        if (store->launcher)
            letter_send_spool(store->launcher, descriptor);
    }
    if (descriptor >= 0)
        close(descriptor);
    pthread_setcancelstate(cancel_state, NULL);
    return failure;
}

static size_t whole_pages(size_t size) {
    return round_up(size, (size_t)getpagesize());
}

/* Such a file cannot be opened again, so it gets its last size at once. Its pages take no memory until they are used.
 */
static bool fill_memory_file(struct store *store, int descriptor) {
    size_t file_bytes = store->mapped_bytes;
    while (!file_size_allowed(file_bytes))
        file_bytes /= 2;
    if (ftruncate(descriptor, (off_t)file_bytes) != 0 || copy_to(store, descriptor) != 0)
        return false;
    store->memory_file_bytes = file_bytes;
    return true;
}

/* What is not in use yet is closed, or the program's mlockall would fill all of it. */
static bool map_memory_file(const struct store *store, int descriptor) {
    size_t used_bytes = whole_pages(store->header->size_bytes);
    if (map_over(store, descriptor, 0, used_bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    return map_over(store, descriptor, used_bytes, whole_pages(store->mapped_bytes), PROT_NONE) == 0;
}

static bool move_to_memory_file(struct store *store, int descriptor) {
    if (!fill_memory_file(store, descriptor))
        return false;
    if (store->launcher && !letter_send_spool(store->launcher, descriptor))
        return false;
    /* The file that is left behind must not be taken for a recording. This maps its first page a second time. */
    struct spool_header *old = MAP_FAILED;
    if (store->backing == BACKED_BY_FILE)
        old = mremap(store->header, 0, SPOOL_PAGE_BYTES, MREMAP_MAYMOVE);
    bool is_mapped = map_memory_file(store, descriptor);
    store->backing = BACKED_BY_MEMORY_FILE;
    if (!is_mapped)
        store->memory_file_bytes = 0;
    backing_hide(store);
    if (old != MAP_FAILED) {
        memset(old->magic, 0, sizeof old->magic);
        munmap(old, SPOOL_PAGE_BYTES);
    }
    return is_mapped;
}

bool backing_move_to_memory_file(struct store *store) {
    char name[32];
    snprintf(name, sizeof name, "%d" LAUNCH_SPOOL_SUFFIX, getpid());
    int descriptor = memfd_create(name, MFD_CLOEXEC);
    if (descriptor < 0)
        return false;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool has_moved = move_to_memory_file(store, descriptor);
    close(descriptor);
    pthread_setcancelstate(cancel_state, NULL);
    return has_moved;
}

void backing_move_to_private_memory(struct store *store) {
    if (store->backing == BACKED_BY_PRIVATE_MEMORY)
        return;
    enum { PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };
    size_t used_bytes = whole_pages(store->header->size_bytes);
    void *copy = mmap(NULL, used_bytes, PROT_READ | PROT_WRITE, PRIVATE, -1, 0);
    if (copy == MAP_FAILED)
        return;
    memcpy(copy, store->header, store->header->size_bytes);
    /* It takes the file's place in one step, since some threads read the header without the lock. */
    if (mremap(copy, used_bytes, used_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, store->header) == MAP_FAILED) {
        munmap(copy, used_bytes);
        return;
    }
    (void)mmap((char *)store->header + used_bytes, store->mapped_bytes - used_bytes, PROT_NONE, PRIVATE | MAP_FIXED, -1,
               0);
    store->backing = BACKED_BY_PRIVATE_MEMORY;
    store->path[0] = '\0';
    backing_hide(store);
}

static int open_pages(const struct store *store, size_t end) {
    return mprotect(store->header, end, PROT_READ | PROT_WRITE) == 0 ? 0 : errno;
}

static int extend_memory_file(const struct store *store, size_t end) {
    return end > store->memory_file_bytes ? EFBIG : open_pages(store, end);
}

/* The file is opened anew each time, since programs close descriptors that they did not open. */
static int extend_file(struct store *store, size_t from, size_t size) {
    int descriptor = open(store->path, O_RDWR | O_CLOEXEC);
    if (descriptor >= 0) {
        int failure = file_reserve(descriptor, from, size);
        close(descriptor);
        return failure;
    }
    /* It has been deleted, or the process has given up its privileges or changed its root. */
    int failure = errno;
    bool may_pass = failure == EMFILE || failure == ENFILE || failure == ENOMEM || failure == EINTR;
    if (may_pass || !backing_move_to_memory_file(store))
        return failure;
    return extend_memory_file(store, from + size);
}

int backing_extend(struct store *store, size_t from, size_t size) {
    if (store->backing == BACKED_BY_PRIVATE_MEMORY)
        return open_pages(store, from + size);
    if (store->backing == BACKED_BY_MEMORY_FILE)
        return extend_memory_file(store, from + size);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int failure = extend_file(store, from, size);
    pthread_setcancelstate(cancel_state, NULL);
    return failure;
}
