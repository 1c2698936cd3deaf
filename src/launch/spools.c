#include "launch/spools.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/say.h"
#include "base/text.h"
#include "base/vec.h"
#include "base/words.h"
#include "format/launch.h"
#include "launch/program.h"

static uint64_t peek_peak(int descriptor, const struct spool_header *header) {
    uint64_t highest = 0, bytes;
    for (uint64_t i = 0; i < header->tables[SPOOL_DEVICES].state.count && i < SPOOL_MAX_DEVICES; i++) {
        uint64_t offset = spool_record_offset(header, SPOOL_DEVICES, i) + offsetof(struct spool_device, peak.bytes);
        if (pread(descriptor, &bytes, sizeof bytes, (off_t)offset) == sizeof bytes)
            highest = GREATER(highest, bytes);
    }
    return highest;
}

static void read_header(int descriptor, struct found_spool *spool) {
    /* Static because it is large. Only its start is read. */
    static struct spool_header header;
    const size_t needed = offsetof(struct spool_header, open_range_count);
    if (read(descriptor, &header, needed) != (ssize_t)needed)
        return;
    if (memcmp(header.magic, SPOOL_MAGIC, sizeof header.magic) != 0)
        return;
    spool->pid = header.pid;
    spool->outer_pid = header.pid;
    spool->launcher_pid = header.launcher_pid;
    spool->rank = header.rank;
    spool->origin_ns = header.origin_ns;
    spool->start_ns = header.view.is_region ? header.region_start_ns : 0;
    spool->touched_device = header.tables[SPOOL_DEVICES].state.count || header.tables[SPOOL_NOTES].state.count;
    spool->has_failed = header.tables[SPOOL_FAILURES].state.count > 0;
    spool->peak_bytes = peek_peak(descriptor, &header);
    spool->boundaries = header.tables[SPOOL_PHASES].state.count + header.tables[SPOOL_RANGES].state.count;
    spool->is_paused = header.paused_ns || header.first_start_ns == UINT64_MAX;
    spool->withheld_since_ns = header.activity.withheld_since_ns;
    memcpy(spool->windows, header.windows, sizeof spool->windows);
}

void spools_peek(const char *path, struct found_spool *spool) {
    *spool = (struct found_spool){.path = path, .descriptor = -1};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    read_header(descriptor, spool);
    close(descriptor);
}

static int by_start(const void *left, const void *right) {
    const struct found_spool *a = left, *b = right;
    return a->origin_ns != b->origin_ns ? ORDER(a->origin_ns, b->origin_ns) : ORDER(a->pid, b->pid);
}

void spools_sort(struct found_spools *spools) {
    vec_sort(spools, by_start);
}

/* 0 if there is no such file. */
static uint64_t identity_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? hash_step(hash_step(1, status.st_dev), status.st_ino) : 0;
}

struct found_spools spools_in_and_held(const char *folder, const struct mailbox *mailbox, struct arena *arena) {
    VEC(struct found_spool) found = {0};
    struct map held = {0};
    vec_each (each, &mailbox->spools) {
        struct found_spool spool;
        spools_peek(arena_format(arena, "/proc/self/fd/%d", each->descriptor), &spool);
        spool.descriptor = each->descriptor;
        if (each->sender)
            spool.outer_pid = each->sender;
        map_put(&held, identity_of(spool.path), 1);
        vec_push(&found, spool);
    }
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *path = arena_format(arena, "%s/%s", folder, entry->d_name);
        if (!text_ends(path, LAUNCH_SPOOL_SUFFIX) || map_get(&held, identity_of(path)))
            continue;
        struct found_spool spool;
        spools_peek(path, &spool);
        vec_push(&found, spool);
    }
    if (listing)
        closedir(listing);
    struct found_spools spools = {.items = arena_copy(arena, found.items, found.count * sizeof *found.items),
                                  .count = found.count};
    spools_sort(&spools);
    map_free(&held);
    vec_free(&found);
    return spools;
}

struct found_spools spools_in(const char *folder, struct arena *arena) {
    return spools_in_and_held(folder, &(struct mailbox){0}, arena);
}

struct found_spools spools_used(struct found_spools spools) {
    size_t kept = 0;
    vec_each (spool, &spools)
        if (spool->touched_device)
            spools.items[kept++] = *spool;
    spools.count = kept;
    return spools;
}

void spools_delete_unused(const char *folder) {
    struct arena arena = {0};
    struct found_spools spools = spools_in(folder, &arena);
    vec_each (spool, &spools)
        if (!spool->touched_device)
            unlink(spool->path);
    arena_free(&arena);
}

/* On the clock of clock_now_ns(), or 0 if it is not known yet. */
static uint64_t window_end_ns(const struct found_spool *spool, const struct spool_window *window) {
    if (window->closes_ns)
        return spool->origin_ns + window->closes_ns;
    /* An idle process does not look at its clock, so it may never note that the window has closed. */
    if (window->request.start_ns && window->request.duration_ns)
        return window->request.start_ns + window->request.duration_ns;
    return 0;
}

bool spools_window_is_over(const struct found_spool *spool, const struct spool_window *window) {
    uint64_t end_ns = window_end_ns(spool, window);
    /* A runtime keeps records back for as long as the work beside them is unfinished, which may be for ever. */
    bool is_withheld = spool->withheld_since_ns && spool->origin_ns + spool->withheld_since_ns < end_ns;
    uint64_t wait_ns = is_withheld ? 5 * NS_PER_S : 2 * TRACE_POLL_NS;
    return end_ns && clock_now_ns() > end_ns + wait_ns;
}

struct leftovers {
    size_t count;
    const char *newest_path;
    time_t newest_time;
};

/* A launcher, and then its keeper, holds a lock on its folder. */
static bool is_in_use(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return is_locked;
}

static void find_leftovers(const char *folder, struct leftovers *leftovers, struct arena *arena) {
    if (is_in_use(folder))
        return;
    struct found_spools spools = spools_used(spools_in(folder, arena));
    vec_each (spool, &spools) {
        if (program_still_runs(spool->pid) || program_still_runs(spool->launcher_pid))
            continue;
        struct stat status;
        if (stat(spool->path, &status) != 0 || status.st_uid != getuid())
            continue;
        leftovers->count++;
        if (status.st_mtime >= leftovers->newest_time) {
            leftovers->newest_time = status.st_mtime;
            leftovers->newest_path = spool->path;
        }
    }
}

void spools_mention_leftovers(const char *spool_dir) {
    const char *parent = launch_spool_parent(spool_dir);
    DIR *listing = parent ? opendir(parent) : NULL;
    if (!listing)
        return;
    struct arena arena = {0};
    struct leftovers leftovers = {0};
    const char *prefix = arena_format(&arena, "memprof-%u-", getuid());
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (text_starts(entry->d_name, prefix))
            find_leftovers(arena_format(&arena, "%s/%s", parent, entry->d_name), &leftovers, &arena);
    closedir(listing);
    if (leftovers.newest_path) {
        const char *more =
            leftovers.count > 1 ? arena_format(&arena, " (and %zu more beside it)", leftovers.count - 1) : "";
        say("an earlier run left a spool behind%s. Open it with `memprof stats %s`, or delete it.", more,
            words_quoted(leftovers.newest_path, &arena));
    }
    arena_free(&arena);
}
