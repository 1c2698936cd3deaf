#include "launch/run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/say.h"
#include "base/text.h"
#include "base/words.h"
#include "format/launch.h"
#include "launch/program.h"

/* Beside the command, or in the lib folder of the tree that it is installed in. */
static bool find_library(char library[PATH_MAX], struct error *error) {
    static const char *const places[] = {"", "../lib/", "../lib64/", "../lib/" MEMPROF_MULTIARCH "/"};
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        return fail(error, "cannot find its own folder: %s", strerror(errno));
    int folder_length = (int)(text_base_name(command) - command);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(places) && !found; i++) {
        char *path = xformat("%.*s%s" LAUNCH_LIBRARY, folder_length, command, places[i]);
        found = realpath(path, library);
        free(path);
    }
    return found ||
           fail(error, "cannot find " LAUNCH_LIBRARY " in %.*s or ../lib; keep the two together, or run `make install`",
                folder_length, command);
}

/* The loader splits LD_PRELOAD at spaces and colons, and has no way to quote them. */
static bool make_preloadable(struct run *run, struct error *error) {
    if (!strpbrk(run->library, " :"))
        return true;
    const char *link = arena_format(&run->arena, "%s/" LAUNCH_LIBRARY, run->folder);
    if (strpbrk(link, " :") || symlink(run->library, link) != 0)
        return fail(error,
                    "the loader cannot preload %s, whose path has a space or a colon; name a --spool-dir that has none",
                    run->library);
    snprintf(run->library, sizeof run->library, "%s", link);
    return true;
}

/* A spool starts at about this size, and a process whose spool cannot start is not recorded at all. */
static bool has_room(struct run *run, struct error *error) {
    const size_t least_bytes = MIB;
    const char *path = arena_format(&run->arena, "%s/trial", run->folder);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int failure = descriptor < 0 ? errno : file_reserve(descriptor, 0, least_bytes);
    if (descriptor >= 0)
        close(descriptor);
    unlink(path);
    return !failure ||
           fail(error, "cannot keep a spool in %s: %s; %s", launch_spool_parent(run->options.spool_dir),
                strerror(failure), failure == EFBIG ? "raise `ulimit -f`" : "name another folder with --spool-dir");
}

bool run_begin(struct run *run, struct run_options options, struct error *error) {
    *run = (struct run){.options = options};
    if (!find_library(run->library, error) || !launch_make_run_folder(options.spool_dir, run->folder, error))
        return false;
    if (has_room(run, error) && make_preloadable(run, error))
        return true;
    run_end(run);
    return false;
}

static void set_if_given(const char *variable, const char *value) {
    if (value)
        setenv(variable, value, 1);
}

static void switch_on_if_given(const char *variable, const char *flag) {
    if (flag)
        setenv(variable, "1", 1);
}

void run_prepare_child(const void *context) {
    const struct run *run = context;
    char launcher[16];
    snprintf(launcher, sizeof launcher, "%d", getppid());
    setenv(LAUNCH_PID, launcher, 1);
    setenv(LAUNCH_RUN_FOLDER, run->folder, 1);
    set_if_given(LAUNCH_MAX_ENTRIES, run->options.max_entries);
    set_if_given(LAUNCH_SPOOL_SIZE, run->options.spool_size);
    set_if_given(LAUNCH_BACKENDS, run->options.backends);
    switch_on_if_given(LAUNCH_CPU_TENSORS, run->options.cpu_tensors);
    switch_on_if_given(LAUNCH_NO_KERNELS, run->options.no_kernels);
    switch_on_if_given(LAUNCH_NO_DRIVER_QUERIES, run->options.no_driver_queries);
    switch_on_if_given(LAUNCH_ROCPROFILER, run->options.rocprofiler);
    setenv(LAUNCH_REQUEST, request_to_text(run->options.request ? run->options.request : &TRACE_EVERYTHING).text, 1);
    /* First, or a runtime that the user preloads would hide our hooks. They pass each call on to whatever is next. */
    launch_add("LD_PRELOAD", run->library, true);
    launch_announce(run->library, getenv(LAUNCH_BACKENDS));
    /* Or a program built with AddressSanitizer refuses to start behind a preloaded library. */
    launch_add("ASAN_OPTIONS", "verify_asan_link_order=0", false);
}

static uint64_t peek_peak(int descriptor, const struct spool_header *header) {
    uint64_t highest = 0, bytes;
    for (uint64_t i = 0; i < header->tables[SPOOL_DEVICES].state.count && i < SPOOL_MAX_DEVICES; i++) {
        uint64_t offset = spool_record_offset(header, SPOOL_DEVICES, i) + offsetof(struct spool_device, peak.bytes);
        if (pread(descriptor, &bytes, sizeof bytes, (off_t)offset) == sizeof bytes)
            highest = GREATER(highest, bytes);
    }
    return highest;
}

void run_peek(const char *path, struct found_spool *spool) {
    static struct spool_header header;
    const size_t needed = offsetof(struct spool_header, open_range_count);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool read_all = descriptor >= 0 && read(descriptor, &header, needed) == (ssize_t)needed;
    uint64_t peak_bytes = read_all ? peek_peak(descriptor, &header) : 0;
    if (descriptor >= 0)
        close(descriptor);
    *spool = (struct found_spool){.path = path};
    if (!read_all || memcmp(header.magic, SPOOL_MAGIC, sizeof header.magic) != 0)
        return;
    *spool = (struct found_spool){path,
                                  header.pid,
                                  header.launcher_pid,
                                  header.rank,
                                  header.origin_ns,
                                  header.tables[SPOOL_DEVICES].state.count || header.tables[SPOOL_NOTES].state.count,
                                  header.tables[SPOOL_FAILURES].state.count > 0,
                                  peak_bytes,
                                  header.paused_ns || header.first_start_ns == UINT64_MAX,
                                  header.activity.withheld_since_ns};
    memcpy(spool->windows, header.windows, sizeof spool->windows);
}

bool run_window_is_over(const struct found_spool *spool, const struct spool_window *window) {
    const struct trace_request *request = &window->request;
    /* A process that is idle does not look at its clock. */
    uint64_t end_ns = window->closes_ns                           ? spool->origin_ns + window->closes_ns
                      : request->start_ns && request->duration_ns ? request->start_ns + request->duration_ns
                                                                  : 0;
    /* A runtime keeps records back for as long as the work beside them is unfinished, which may be for ever. */
    bool is_withheld = spool->withheld_since_ns && spool->origin_ns + spool->withheld_since_ns < end_ns;
    uint64_t wait_ns = is_withheld ? 5 * NS_PER_S : 2 * TRACE_POLL_NS;
    return end_ns && clock_now_ns() > end_ns + wait_ns;
}

static int by_start(const void *left, const void *right) {
    const struct found_spool *a = left, *b = right;
    return a->origin_ns != b->origin_ns ? ORDER(a->origin_ns, b->origin_ns) : ORDER(a->pid, b->pid);
}

static struct found_spools spools_in(const char *folder, struct arena *arena) {
    struct found_spools spools = {0};
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        struct found_spool spool;
        if (text_ends(entry->d_name, LAUNCH_SPOOL_SUFFIX)) {
            run_peek(arena_format(arena, "%s/%s", folder, entry->d_name), &spool);
            vec_push(&spools, spool);
        }
    }
    if (listing)
        closedir(listing);
    vec_sort(&spools, by_start);
    return spools;
}

struct found_spools run_spools(struct run *run) {
    return spools_in(run->folder, &run->arena);
}

struct found_spools run_used_spools(const struct run *run, bool deletes, struct arena *arena) {
    struct found_spools spools = spools_in(run->folder, arena);
    size_t kept = 0;
    vec_each (spool, &spools) {
        if (spool->touched_device)
            spools.items[kept++] = *spool;
        else if (deletes)
            unlink(spool->path);
    }
    spools.count = kept;
    return spools;
}

void run_end(struct run *run) {
    unlink(arena_format(&run->arena, "%s/" LAUNCH_LIBRARY, run->folder));
    rmdir(run->folder);
    arena_free(&run->arena);
}

void run_mention_leftovers(const char *spool_dir) {
    const char *parent = launch_spool_parent(spool_dir), *newest = NULL;
    DIR *listing = parent ? opendir(parent) : NULL;
    struct arena arena = {0};
    const char *prefix = arena_format(&arena, "memprof-%u-", getuid());
    size_t count = 0;
    time_t newest_time = 0;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_starts(entry->d_name, prefix))
            continue;
        struct found_spools spools = spools_in(arena_format(&arena, "%s/%s", parent, entry->d_name), &arena);
        vec_each (spool, &spools) {
            struct stat status;
            if (!spool->touched_device || program_still_runs(spool->pid) || program_still_runs(spool->launcher_pid) ||
                stat(spool->path, &status) != 0 || status.st_uid != getuid())
                continue;
            count++;
            if (status.st_mtime >= newest_time) {
                newest_time = status.st_mtime;
                newest = spool->path;
            }
        }
        vec_free(&spools);
    }
    if (newest)
        say("an earlier run left a spool behind%s. Open it with `memprof stats %s`, or delete it.",
            count > 1 ? arena_format(&arena, " (and %zu more beside it)", count - 1) : "",
            words_quoted(newest, &arena));
    if (listing)
        closedir(listing);
    arena_free(&arena);
}
