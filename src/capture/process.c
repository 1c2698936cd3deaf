#include "capture/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/attachment.h"
#include "capture/backends.h"
#include "capture/late.h"
#include "capture/recorder/enter.h"
#include "capture/recorder/settings.h"
#include "capture/session.h"
#include "capture/stacks/loader.h"
#include "capture/unseen.h"
#include "format/launch.h"

/* The recorder's own handler was registered first, and so has run. */
static void after_fork_in_child(void) {
    session_forked();
    attachment_forked();
    late_forked();
    backends_forked();
    unseen_forked();
}

static void init_once(void) {
    recorder_init();
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void process_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_once);
}

/* The launcher sees only how its own child ends, and not how a rank or another process below that does. */
static void note_exit(int status, void *unused) {
    (void)unused;
    recorder_note_exit(status);
}

/* Found beforehand, since _exit() may be called in a signal handler. */
static void (*next_exit)(int);

/* Python's multiprocessing ends its workers in this way. Without this, they would look as if they had been killed. */
EXPORTED void _exit(int status) { // NOLINT(bugprone-reserved-identifier)
    if (settings.launched)
        recorder_note_exit(status);
    if (next_exit)
        next_exit(status);
    while (true)
        syscall(SYS_exit_group, status);
}

__attribute__((constructor)) static void on_load(void) {
    KEEP_ERRNO;
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    process_init();
    /* The environment is changed only for a program that loads the library itself. The launcher has done it already,
     * and in a program that has been attached to, other threads may be reading it. */
    if (!settings.launched && attachment_is_on_this_thread())
        late_start_idle();
    else if (!settings.launched && loader_own_path()[0])
        launch_announce(loader_own_path(), settings.backends);
    if (settings.launched) {
        unseen_init();
        on_exit(note_exit, NULL);
    }
    backends_load();
}

/* This does not run after a crash, so then the library's own spool stays, to be opened. */
__attribute__((destructor)) static void on_unload(void) {
    KEEP_ERRNO;
    unseen_report();
    session_remove_files();
}
