/* The copy converges as a virtual machine's migration does: all pages first, then those written meanwhile, until one
 * pass fits inside a single transaction. That transaction's undo log then takes the copy back to its start. */
#include "format/spool_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

enum { UNPAUSED_PASSES = 4, MAX_PASSES = 64 };
#define PAUSE_LEASE_NS (50 * NS_PER_MS)

static uint64_t transaction_of(struct spool_header *shared) {
    atomic_thread_fence(memory_order_acquire);
    return atomic_load(&shared->progress) >> SPOOL_UNDO_BITS;
}

/* Racing with the writer is the point; what was torn is copied again. */
__attribute__((no_sanitize("thread"))) static void copy_words(void *to, const void *from, size_t size_bytes) {
#ifdef __SANITIZE_THREAD__
    for (size_t i = 0; i < size_bytes / 8; i++)
        ((volatile uint64_t *)to)[i] = ((const volatile uint64_t *)from)[i];
#else
    memcpy(to, from, size_bytes);
#endif
}

static bool make_room(struct spool_copy *copy, size_t size_bytes) {
    if (size_bytes <= copy->mapped_bytes)
        return true;
    void *memory;
    if (copy->header)
        memory = mremap(copy->header, copy->mapped_bytes, size_bytes, MREMAP_MAYMOVE);
    else
        memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    copy->header = memory;
    copy->mapped_bytes = size_bytes;
    return true;
}

/* Copies the pages that are new, or were written by transaction `since` or a later one. */
static void copy_pages(struct spool_copy *copy, struct spool_header *shared, size_t size_bytes, uint64_t since) {
    for (size_t at = 0; at < size_bytes; at += SPOOL_PAGE_BYTES) {
        uint32_t stamp =
            atomic_load_explicit(&shared->stamps[at / SPOOL_PAGE_BYTES % SPOOL_STAMPS], memory_order_relaxed);
        /* Stamps wrap round, so it is the sign of the difference that tells which is later. */
        bool has_changed = (int32_t)(stamp - (uint32_t)since) >= 0;
        if (at >= copy->size_bytes || has_changed)
            copy_words((char *)copy->header + at, (char *)shared + at, SPOOL_PAGE_BYTES);
    }
    copy->size_bytes = size_bytes;
}

/* Applies the undo log, newest record first. False if the log is damaged. */
static bool roll_back(struct spool_copy *copy, size_t undo_bytes) {
    const uint64_t *log = copy->header->undo;
    uint16_t starts[SPOOL_UNDO_BYTES / 8];
    size_t count = 0;
    struct spool_undo undo;
    for (size_t at = 0; at < undo_bytes / 8; at += 1 + undo.size_bytes / 8) {
        memcpy(&undo, &log[at], sizeof undo);
        uint64_t start = undo.offset, end = start + undo.size_bytes;
        bool hits_log = end > offsetof(struct spool_header, undo) && start < sizeof(struct spool_header);
        if ((at + 1) * 8 + undo.size_bytes > undo_bytes || hits_log)
            return false;
        if (end <= copy->size_bytes) /* the unfinished event may have grown the spool past our copy */
            starts[count++] = (uint16_t)at;
    }
    copy->rolled_back = count > 0;
    for (size_t i = count; i > 0; i--) {
        const uint64_t *record = &log[starts[i - 1]];
        memcpy(&undo, record, sizeof undo);
        memcpy((char *)copy->header + undo.offset, record + 1, undo.size_bytes);
    }
    atomic_store(&copy->header->progress, 0);
    copy->header->size_bytes = copy->size_bytes;
    return true;
}

static bool converge(struct spool_copy *copy, struct spool_header *shared, size_t limit_bytes, bool may_pause,
                     uint64_t *paused_at_ns, struct error *error) {
    uint64_t since = 0;
    for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
        if (may_pause && pass >= UNPAUSED_PASSES) {
            uint64_t now_ns = clock_now_ns();
            if (!*paused_at_ns)
                *paused_at_ns = now_ns;
            atomic_store(&shared->pause_until_ns, now_ns + PAUSE_LEASE_NS);
        }
        uint64_t transaction = transaction_of(shared);
        uint64_t size_bytes;
        copy_words(&size_bytes, &shared->size_bytes, sizeof size_bytes);
        if (size_bytes > limit_bytes)
            return fail(error, "this spool is cut short: it has %zu of its %llu bytes", limit_bytes,
                        (unsigned long long)size_bytes);
        if (size_bytes < sizeof *shared || size_bytes % SPOOL_PAGE_BYTES)
            return fail(error, "this spool's header is damaged");
        if (!make_room(copy, size_bytes))
            return fail(error, "there is no memory for a copy of the spool");
        copy_pages(copy, shared, size_bytes, since);
        since = transaction;

        /* The log comes last: whatever change the pages show, its undo record was written before it. */
        atomic_thread_fence(memory_order_acquire);
        size_t undo_bytes = atomic_load(&shared->progress) & ((1U << SPOOL_UNDO_BITS) - 1);
        if (undo_bytes > SPOOL_UNDO_BYTES)
            return fail(error, "this spool's header is damaged");
        copy_words(copy->header->undo, shared->undo, undo_bytes);
        if (transaction_of(shared) != transaction)
            continue;
        if (!roll_back(copy, undo_bytes))
            return fail(error, "this spool's undo log is damaged");
        return true;
    }
    return fail(error, "the program changes its spool faster than it can be copied");
}

bool spool_copy_take(struct spool_copy *copy, struct spool_header *shared, size_t limit_bytes, bool may_pause,
                     struct error *error) {
    *copy = (struct spool_copy){0};
    if (limit_bytes < sizeof *shared)
        return fail(error, "this spool is cut short inside its header");
    if (shared->version != SPOOL_VERSION || shared->header_bytes != sizeof *shared)
        return fail(error, "this spool was written by another release of memprof; open it with that one");
    uint64_t paused_at_ns = 0;
    bool taken = converge(copy, shared, limit_bytes, may_pause, &paused_at_ns, error);
    if (paused_at_ns) {
        atomic_store(&shared->pause_until_ns, 0);
        copy->pause_ns = clock_now_ns() - paused_at_ns;
    }
    if (!taken)
        spool_copy_free(copy);
    return taken;
}

bool spool_copy_file(struct spool_copy *copy, const char *path, struct error *error) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    bool writable = descriptor >= 0;
    if (!writable)
        descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail(error, "%s", strerror(errno));
    bool taken = false;
    struct stat status;
    /* A running writer can outgrow our mapping; then the file is longer than it was, and we start again. */
    off_t mapped = 0;
    error_set(error, "is empty");
    while (!taken) {
        if (fstat(descriptor, &status) != 0 || status.st_size <= mapped)
            break;
        mapped = status.st_size;
        void *shared = mmap(NULL, (size_t)mapped, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
        if (shared == MAP_FAILED) {
            error_set(error, "%s", strerror(errno));
            break;
        }
        taken = spool_copy_take(copy, shared, (size_t)mapped, writable, error);
        munmap(shared, (size_t)mapped);
    }
    close(descriptor);
    return taken;
}

void spool_copy_free(struct spool_copy *copy) {
    if (copy->header)
        munmap(copy->header, copy->mapped_bytes);
    *copy = (struct spool_copy){0};
}
