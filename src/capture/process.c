/* The recorder's life in a process: loading, creating the spool, forking and exiting. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "capture/backends.h"
#include "capture/recorder/state.h"
#include "capture/stacks/loader.h"
#include "format/launch.h"

static struct stat first_stderr;

static uint64_t number_from(const char *variable, bool (*parse)(const char *, uint64_t *), uint64_t fallback) {
    const char *text = secure_getenv(variable);
    uint64_t number;
    return text && parse(text, &number) ? number : fallback;
}

static bool is_switched_on(const char *variable) {
    return number_from(variable, units_parse_count, 0) != 0;
}

/* The parent's spool is not even mapped here. Its indexes are left as they are: another thread may have been in the
 * middle of changing them, and untouched they cost nothing. */
static void after_fork_in_child(void) {
    memset(&recorder, 0, sizeof recorder);
    if (!settings.launched)
        settings.run_folder[0] = '\0';
    thread_forked();
    backends_forked();
}

static void read_settings(void) {
    settings.origin_ns = clock_now_ns() - 1;
    settings.origin_unix_ns = clock_read_ns(CLOCK_REALTIME);
    uint64_t entries = number_from(LAUNCH_MAX_ENTRIES, units_parse_count, 0);
    settings.max_entries = entries && entries <= LAUNCH_MOST_ENTRIES ? entries : LAUNCH_DEFAULT_ENTRIES;
    settings.spool_bytes = number_from(LAUNCH_SPOOL_SIZE, units_parse_bytes, LAUNCH_DEFAULT_SPOOL_BYTES);
    settings.choices = (struct recorder_choices){.cpu_tensors = is_switched_on(LAUNCH_CPU_TENSORS),
                                                 .no_kernels = is_switched_on(LAUNCH_NO_KERNELS),
                                                 .no_driver_queries = is_switched_on(LAUNCH_NO_DRIVER_QUERIES),
                                                 .rocprofiler = is_switched_on(LAUNCH_ROCPROFILER)};
    settings.launcher_pid = (uint32_t)number_from(LAUNCH_PID, units_parse_count, 0);
    const char *backends = secure_getenv(LAUNCH_BACKENDS), *folder = secure_getenv(LAUNCH_RUN_FOLDER);
    snprintf(settings.backends, sizeof settings.backends, "%s", backends ? backends : "");
    snprintf(settings.run_folder, sizeof settings.run_folder, "%s", folder ? folder : "");
    settings.recording = settings.launched = settings.run_folder[0];
    const char *request = settings.launched ? secure_getenv(LAUNCH_REQUEST) : NULL;
    if (!request || !request_from_text(request, &settings.request))
        settings.request = TRACE_EVERYTHING;
    settings.switches = settings.request.switches & TRACE_STACKS;
    settings.has_window = request_has_window(&settings.request);

    fstat(STDERR_FILENO, &first_stderr);
    loader_init();
    thread_init(ranges_end_thread);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void process_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
}

const struct recorder_choices *recorder_choices(void) {
    process_init();
    return &settings.choices;
}

static void read_command(char *command, size_t room) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, command, room - 1);
    for (ssize_t i = 0; i < size - 1; i++)
        if (!command[i])
            command[i] = ' ';
    if (descriptor >= 0)
        close(descriptor);
    pthread_setcancelstate(cancel_state, NULL);
}

/* A program that closed its stderr may have a file of its own under that number by now. */
static void complain(const char *reason) {
    struct stat now;
    if (fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino)
        dprintf(STDERR_FILENO, "memprof: process %d is not being recorded: %s\n", getpid(), reason);
}

bool process_open_spool(uint64_t time_ns) {
    if (recorder.cannot_open)
        return false;
    if (!store_open(&recorder.store, settings.spool_bytes, settings.max_entries)) {
        recorder.cannot_open = true;
        if (settings.launched)
            complain("there is no address space for its spool");
        return false;
    }
    struct spool_header *header = recorder.store.header;
    header->origin_ns = settings.origin_ns;
    header->origin_unix_ns = settings.origin_unix_ns;
    header->pid = (uint32_t)getpid();
    header->launcher_pid = settings.launcher_pid;
    header->rank = launch_rank();
    header->first_start_ns = UINT64_MAX;
    header->activity.is_unknown = settings.choices.no_kernels;
    windows_set_standing(&settings.request, request_has_window(&settings.request) ? time_ns : 0);
    gethostname(header->host, sizeof header->host - 1);
    read_command(header->command, sizeof header->command);
    static struct error error;
    if (settings.launched && !store_move_to_file(&recorder.store, settings.run_folder, &error))
        complain(error.text);
    return true;
}

__attribute__((constructor)) static void on_load(void) {
    int saved_errno = errno;
    process_init();
    /* The launcher has done this already; and some programs, such as shells, have a setenv of their own. */
    if (!settings.launched && loader_own_path()[0])
        launch_announce(loader_own_path(), settings.backends);
    backends_load();
    errno = saved_errno;
}

/* After a crash the library's own spool stays, to be opened. The mapping outlives the file, for frees that come from
 * later destructors. */
__attribute__((destructor)) static void on_unload(void) {
    struct visit visit;
    if (settings.launched || !settings.run_folder[0] || !recorder_enter(&visit, 0))
        return;
    unlink(recorder.store.path);
    rmdir(settings.run_folder);
    recorder_leave(&visit);
}
