#include "launch/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "format/launch.h"
#include "launch/program.h"

/* Beside the command, or in the lib folder of the tree that it is installed in. */
static bool find_library(char library[PATH_MAX], struct error *error) {
    static const char *const places[] = {"", "../lib/", "../lib64/", "../lib/" MEMPROF_MULTIARCH "/"};
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        return fail(error, "cannot find its own folder: %s", strerror(errno));
    int folder_length = (int)(text_base_name(command) - command);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = xformat("%.*s%s" LAUNCH_LIBRARY, folder_length, command, places[i]);
        bool found = realpath(path, library) != NULL;
        free(path);
        if (found)
            return true;
    }
    return fail(error, "cannot find " LAUNCH_LIBRARY " in %.*s or ../lib; keep the two together, or run `make install`",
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
    if (!failure)
        return true;
    const char *remedy = failure == EFBIG ? "raise `ulimit -f`" : "name another folder with --spool-dir";
    return fail(error, "cannot keep a spool in %s: %s; %s", launch_spool_parent(run->options.spool_dir),
                strerror(failure), remedy);
}

bool run_begin(struct run *run, struct run_options options, struct error *error) {
    *run = (struct run){.options = options};
    if (!find_library(run->library, error) || !launch_make_run_folder(options.spool_dir, run->folder, error))
        return false;
    /* systemd-tmpfiles, which deletes old files from /tmp, passes by a folder that is locked. */
    run->folder_lock = open(run->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (run->folder_lock >= 0)
        flock(run->folder_lock, LOCK_EX);
    run->start_ticks = program_status((uint32_t)getpid()).start_ticks;
    mailbox_open(&run->mailbox);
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
    mailbox_announce(&run->mailbox);
    set_if_given(LAUNCH_MAX_ENTRIES, run->options.max_entries);
    set_if_given(LAUNCH_SPOOL_SIZE, run->options.spool_size);
    set_if_given(LAUNCH_BACKENDS, run->options.backends);
    switch_on_if_given(LAUNCH_CPU_TENSORS, run->options.cpu_tensors);
    switch_on_if_given(LAUNCH_NO_TENSOR_FACTS, run->options.no_tensor_facts);
    switch_on_if_given(LAUNCH_NO_KERNELS, run->options.no_kernels);
    switch_on_if_given(LAUNCH_NO_HOLDERS, run->options.no_holders);
    switch_on_if_given(LAUNCH_NO_DRIVER_QUERIES, run->options.no_driver_queries);
    switch_on_if_given(LAUNCH_ROCPROFILER, run->options.rocprofiler);
    switch_on_if_given(LAUNCH_CUPY, run->options.cupy);
    switch_on_if_given(LAUNCH_UNPOOL, run->options.unpool);
    setenv(LAUNCH_REQUEST, request_to_text(run->options.request ? run->options.request : &TRACE_EVERYTHING).text, 1);
    /* Our library comes first, or a runtime that the user preloads would hide our hooks. They pass each call on. */
    launch_add("LD_PRELOAD", run->library, true);
    launch_announce(run->library, getenv(LAUNCH_BACKENDS));
    /* Without this, a program built with AddressSanitizer refuses to start behind a preloaded library. */
    launch_add("ASAN_OPTIONS", "verify_asan_link_order=0", false);
}

struct found_spools run_spools(struct run *run, struct arena *arena) {
    mailbox_collect(&run->mailbox);
    return spools_in_and_held(run->folder, &run->mailbox, arena);
}

void run_delete_spool(struct run *run, const struct found_spool *spool) {
    char name[PATH_MAX];
    /* A process can hand over any file, and we may have more rights than it has. */
    if (realpath(spool->path, name) && text_starts(name, run->folder))
        unlink(name);
    mailbox_drop(&run->mailbox, spool->descriptor);
}

void run_end(struct run *run) {
    spools_delete_unused(run->folder);
    unlink(arena_format(&run->arena, "%s/" LAUNCH_LIBRARY, run->folder));
    rmdir(run->folder);
    run_leave(run);
}

void run_leave(struct run *run) {
    if (run->folder_lock >= 0)
        close(run->folder_lock);
    mailbox_close(&run->mailbox);
    arena_free(&run->arena);
}
