#include "capture/recorder/opening.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/recorder/settings.h"
#include "capture/recorder/tables/windows.h"
#include "format/launch.h"

static struct stat first_stderr;
static struct letter_address launcher;

/* See LETTER_MARK_PREFIX. A forked child inherits the mapping. */
static void mark_process(void) {
    char name[sizeof LETTER_MARK_PREFIX + LETTER_WORD_LENGTH];
    snprintf(name, sizeof name, LETTER_MARK_PREFIX "%s", launcher.name);
    int descriptor = memfd_create(name, MFD_CLOEXEC);
    if (descriptor < 0)
        return;
    (void)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
}

void opening_init(void) {
    fstat(STDERR_FILENO, &first_stderr);
    letter_read_address(settings.launched ? secure_getenv(LETTER_VARIABLE) : NULL, &launcher);
    if (launcher.name[0])
        mark_process();
}

const struct letter_address *opening_launcher(void) {
    return &launcher;
}

static void read_command(char *command, size_t room) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, command, room - 1);
    /* A process that has given itself a title pads it to the length of its arguments. */
    while (size > 0 && (!command[size - 1] || command[size - 1] == ' '))
        command[--size] = '\0';
    for (ssize_t i = 0; i < size; i++)
        if (!command[i])
            command[i] = ' ';
    if (descriptor >= 0)
        close(descriptor);
    pthread_setcancelstate(cancel_state, NULL);
}

/* A program that closed its stderr may have a file of its own under that number by now. */
static void complain(const char *reason) {
    static char text[512]; /* under the lock; a thread's stack may be small */
    snprintf(text, sizeof text, "%.100s could not be recorded: %.380s.", program_invocation_short_name, reason);
    letter_send_text(&launcher, LETTER_REASON, text);
    struct stat now;
    if (fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino)
        dprintf(STDERR_FILENO, "memprof: process %d is not being recorded: %s\n", getpid(), reason);
}

static void describe_process(struct spool_header *header) {
    header->origin_ns = settings.origin_ns;
    header->origin_unix_ns = settings.origin_unix_ns;
    header->pid = (uint32_t)getpid();
    header->launcher_pid = settings.launcher_pid;
    header->rank = launch_rank();
    launch_job(header->job, sizeof header->job);
    header->first_start_ns = UINT64_MAX;
    header->activity.is_unknown = settings.choices.no_kernels;
    gethostname(header->host, sizeof header->host - 1);
    read_command(header->command, sizeof header->command);
}

bool opening_create_spool(struct store *store, uint64_t max_entries, uint64_t time_ns) {
    if (!store_open(store, settings.spool_bytes, max_entries)) {
        if (settings.launched)
            complain("there is no address space for its spool");
        return false;
    }
    store->launcher = settings.launched ? &launcher : NULL;
    describe_process(store->header);
    windows_begin(store, time_ns);
    static struct error error; /* under the lock; a thread's stack may be small */
    if (settings.launched && !store_move_to_file(store, settings.run_folder, &error))
        complain(error.text);
    return true;
}
